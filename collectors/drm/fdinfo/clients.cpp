#include "collectors/drm/fdinfo/clients.hpp"

#include "common/base/counts.hpp"

namespace accelstat::fdinfo {
namespace {

using namespace std::chrono_literals;

/// Time enough for the scan of /proc to find it in another process.
constexpr Duration kKeepGone = 40s;
constexpr std::size_t kMostClients = 16384;
/// Whatever capacity is stated: amdgpu states none.
constexpr double kMostEnginesOfClass = 64;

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

std::vector<Delta> Clients::update(const Client& client, Time now) {
  const auto [entry, is_unknown] = known_.try_emplace(client.id);
  Known& known = entry->second;
  if (is_unknown && client.id > last_older_) known.zero_since = began_;
  known.seen = now;

  std::vector<Delta> deltas;
  for (const auto& engine : client.engines) {
    const Usage& usage = engine.second;
    Delta delta{engine.first};
    const auto advance = [&](std::optional<std::uint64_t> value, bool is_cycles,
                             double per_second) -> std::uint64_t {
      if (!value) return 0;
      const Counter first = known.zero_since ? Counter{0, *known.zero_since} : Counter{*value, now};
      Counter& counter = known.counters.try_emplace({delta.engine, is_cycles}, first).first->second;
      const auto grown = counter.advance(*value, per_second, now);
      delta.is_implausible |= !grown;
      return grown.value_or(0);
    };
    delta.nanoseconds = advance(usage.nanoseconds, false, 1e9);
    if (!usage.total_cycles) {
      delta.cycles = advance(usage.cycles, true, 1e10);
    } else if (!usage.nanoseconds) {
      delta.ticks = advance(usage.cycles, true, 4e7);
    }
    if (delta.is_implausible || (delta.nanoseconds | delta.cycles | delta.ticks) != 0) {
      deltas.push_back(delta);
    }
  }
  if (client.omits_idle_engines && !known.zero_since) known.zero_since = now;
  return deltas;
}

void Clients::forget_gone(Time now, Duration poll_interval) {
  for (auto entry = known_.begin(); entry != known_.end();) {
    const Duration missed = now - entry->second.seen;
    if (missed > (known_.size() > kMostClients ? Duration{} : kKeepGone + (2 * poll_interval))) {
      mark_older(entry->first);
      entry = known_.erase(entry);
    } else {
      ++entry;
    }
  }
}

}  // namespace accelstat::fdinfo
