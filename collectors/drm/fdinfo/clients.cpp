#include "collectors/drm/fdinfo/clients.hpp"

#include <algorithm>
#include <cmath>

#include "base/counts.hpp"

namespace accelstat::fdinfo {
namespace {

using namespace std::chrono_literals;

constexpr Duration kKeepGone = 2min;
constexpr std::size_t kMostClients = 16384;
/// Whatever capacity is stated: amdgpu states none.
constexpr double kMostEnginesOfClass = 64;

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

std::optional<std::uint64_t> Clients::Counter::advance(std::uint64_t value, double most_per_second,
                                                       Time now) {
  // An impossible value is never counted. If the client counts on from it, so do we.
  if (value < refused) refused.reset();
  // A value may step back for a while; it counts again once it is past its highest.
  const std::uint64_t grown = growth(refused.value_or(highest), value);
  if (grown == 0) return 0;
  // Drivers add a long job's time at its end, so the bound runs from the last rise.
  if (static_cast<double>(grown) >
      kMostEnginesOfClass * most_per_second * seconds_of(now - rose + 2s)) {
    refused = value;
    return std::nullopt;
  }
  *this = {value, now};
  return grown;
}

std::vector<Rise> Clients::update(const Client& client, Time now) {
  const auto [entry, is_unknown] = known_.try_emplace(client.id);
  Known& known = entry->second;
  if (is_unknown && client.id > last_older_) known.zero_since = began_;
  known.seen = now;

  std::vector<Rise> rises;
  for (const auto& engine : client.engines) {
    const Usage& usage = engine.second;
    Rise rise{engine.first};
    const auto advance = [&](std::optional<std::uint64_t> value, bool is_cycles,
                             double per_second) -> std::uint64_t {
      if (!value) return 0;
      const Counter first = known.zero_since ? Counter{0, *known.zero_since} : Counter{*value, now};
      Counter& counter = known.counters.try_emplace({rise.engine, is_cycles}, first).first->second;
      const auto grown = counter.advance(*value, per_second, now);
      rise.is_implausible |= !grown;
      return grown.value_or(0);
    };
    rise.nanoseconds = advance(usage.nanoseconds, false, 1e9);
    if (!usage.total_cycles) {
      rise.cycles = advance(usage.cycles, true, 1e10);
    } else if (!usage.nanoseconds) {
      rise.ticks = advance(usage.cycles, true, 4e7);
    }
    if (rise.is_implausible || (rise.nanoseconds | rise.cycles | rise.ticks) != 0) {
      rises.push_back(rise);
    }
  }
  if (client.omits_idle_engines && !known.zero_since) known.zero_since = now;
  return rises;
}

void Clients::forget_gone(Time now) {
  for (auto entry = known_.begin(); entry != known_.end();) {
    const Duration missed = now - entry->second.seen;
    if (missed > (known_.size() > kMostClients ? Duration{} : kKeepGone)) {
      mark_older(entry->first);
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
  if (ticks == first_->ticks || between < std::max<Duration>(doubt * 100, 100ms)) {
    if ((after - before) * 4 < first_->after - first_->before) first_ = latest;  // a sharper start
    return;
  }

  const double measured =
      static_cast<double>(ticks - first_->ticks) / seconds_of(between + (doubt / 2)) / 1000;
  first_ = latest;
  if (measured < 1000 || measured > 1e6) return;
  const auto crystal = crystal_rate_near(measured);
  is_certain_ = crystal == kilohertz_;
  kilohertz_ = crystal.value_or(static_cast<std::uint32_t>(std::lround(measured)));
}

}  // namespace accelstat::fdinfo
