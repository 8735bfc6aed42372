#pragma once

#include <chrono>
#include <cstdint>

namespace accelstat {

/// Every interval is measured on this clock, which a change of the date does not move.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

inline double seconds_of(Duration time) { return std::chrono::duration<double>{time}.count(); }

/// Clock is the kernel's CLOCK_MONOTONIC, whose times come as nanoseconds.
inline Time time_at(std::uint64_t nanoseconds) {
  return Time{std::chrono::nanoseconds{nanoseconds}};
}

inline std::uint64_t nanoseconds_of(Time time) {
  return static_cast<std::uint64_t>(std::chrono::nanoseconds{time.time_since_epoch()}.count());
}

}  // namespace accelstat
