#include "collectors/drm/fdinfo/clients.hpp"

#include <algorithm>
#include <cmath>

#include "base/counts.hpp"

namespace accelstat::fdinfo {
namespace {

using namespace std::chrono_literals;

constexpr Duration kKeepGone = 2min;
constexpr std::size_t kMostClients = 16384;

/// The rate that xe's timer can have within 1.5% of `kilohertz`: a crystal's, divided by a power of
/// two (xe_gt_clock.c).
std::optional<std::uint32_t> crystal_rate_near(double kilohertz) {
  for (const std::uint32_t crystal : {19200U, 24000U, 25000U, 38400U}) {
    for (const std::uint32_t divisor : {1U, 2U, 4U, 8U}) {
      if (std::abs((kilohertz * divisor / crystal) - 1) < 0.015) return crystal / divisor;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rise> Clients::update(const Client& client, bool is_older, Time now) {
  const auto [entry, is_unknown] = known_.try_emplace(client.id);
  Known& known = entry->second;
  if (is_unknown) known.is_older = is_older || client.id <= highest_forgotten_;
  known.seen = now;
  // Only amdgpu leaves out an engine because it is at 0.
  const bool first_value_counts = !known.is_older || (!is_unknown && client.driver == "amdgpu");
  // Drivers add a long job's time at its end, so the bound is loose: 64 engines, and an hour more.
  const double most_seconds = (64 * seconds_of(now - began_)) + 3600;

  std::vector<Rise> rises;
  for (const auto& [engine, usage] : client.engines) {
    Rise rise{engine};
    // A value may step back for a while; it counts again once it is past its highest.
    const auto advance = [&](auto Usage::* field, double most_per_second) -> std::uint64_t {
      const std::optional<std::uint64_t>& value = usage.*field;
      std::optional<std::uint64_t>& highest = known.highest[engine].*field;
      if (!value) return 0;
      const std::uint64_t grown = growth(highest.value_or(first_value_counts ? 0 : *value), *value);
      const bool is_plausible = static_cast<double>(grown) <= most_seconds * most_per_second;
      rise.is_implausible |= !is_plausible;
      if (!is_plausible) return 0;
      highest = std::max(highest, value);
      return grown;
    };
    rise.nanoseconds = advance(&Usage::nanoseconds, 1e9);
    if (!usage.total_cycles) {
      rise.cycles = advance(&Usage::cycles, 1e10);
    } else if (!usage.nanoseconds) {
      rise.ticks = advance(&Usage::cycles, 1e9);
    }
    if (rise.is_implausible || (rise.nanoseconds | rise.cycles | rise.ticks) != 0)
      rises.push_back(rise);
  }
  return rises;
}

void Clients::forget_gone(Time now) {
  for (auto entry = known_.begin(); entry != known_.end();) {
    const Duration missed = now - entry->second.seen;
    if (missed > (known_.size() > kMostClients ? Duration{} : kKeepGone)) {
      highest_forgotten_ = std::max(highest_forgotten_.value_or(0), entry->first);
      entry = known_.erase(entry);
    } else {
      ++entry;
    }
  }
}

void TimerRate::observe(std::uint64_t ticks, Time before, Time after) {
  if (is_certain_) return;
  const Observation latest{ticks, before, after};
  if (!first_ || ticks < first_->ticks) first_ = latest;
  const Duration doubt = (first_->after - first_->before) + (after - before);
  const Duration between = before - first_->after;
  if (ticks == first_->ticks || between < std::max<Duration>(doubt * 100, 100ms)) return;

  const double measured =
      static_cast<double>(ticks - first_->ticks) / seconds_of(between + (doubt / 2)) / 1000;
  first_ = latest;
  if (measured < 1000 || measured > 1e6) return;
  const auto crystal = crystal_rate_near(measured);
  is_certain_ = crystal == kilohertz_;
  kilohertz_ = crystal.value_or(static_cast<std::uint32_t>(std::lround(measured)));
}

}  // namespace accelstat::fdinfo
