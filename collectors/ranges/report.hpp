#pragma once

#include "collectors/collector.hpp"
#include "collectors/model/losses.hpp"
#include "collectors/ranges/pairing.hpp"
#include "common/protocol/sums.hpp"

namespace accelstat::ranges {

inline constexpr std::string_view kLabels =
    "device process_id process_name thread_id thread_name channel tag";
inline constexpr Metric kCompleted{"accelstat_ranges_completed_total", Metric::Type::counter,
                                   kLabels, "Application ranges that have ended."};
inline constexpr Metric kSeconds{
    "accelstat_ranges_seconds_total", Metric::Type::counter, kLabels,
    "Time from begin to end of the application ranges that have ended."};

inline constexpr std::array kFamilies{Breakdown::Family{Quantity::executions, &kCompleted},
                                      Breakdown::Family{Quantity::busy_seconds, &kSeconds}};
inline constexpr Breakdown kByTag{"ranges", "channel tag", kFamilies};
inline constexpr std::array kMeasures{Measure{Quantity::executions, Method::exact},
                                      Measure{Quantity::busy_seconds, Method::exact}};
inline constexpr MeterSpec kMeter{.engine = "", .measures = kMeasures, .breakdown = &kByTag};

/// Adds ranges of one tag that have ended.
inline void report(Sink& sink, const Owner& owner, std::string_view channel, std::string_view tag,
                   Sum sum) {
  Work work;
  work[Quantity::executions] = sum.completed;
  work[Quantity::busy_seconds] = sum.nanoseconds;
  sink.meter(kMeter).add(owner, work, {channel, tag});
}

/// It also makes the series exist.
inline void report_losses(Sink& sink, Pairing::Losses losses, std::uint64_t lost_events) {
  sink.health().loss(loss_for(wire::Drop::unmatched_end), losses.unmatched_ends);
  sink.health().loss(loss_for(wire::Drop::unfinished), losses.unfinished);
  sink.health().loss(kLostEvents, lost_events);
}

}  // namespace accelstat::ranges
