#pragma once

#include <cstdint>

namespace accelstat {

/// Turns a timer's ticks into nanoseconds. What does not make a whole nanosecond is carried to the
/// next call, so the sum never drifts.
class TickConverter {
 public:
  /// While the frequency is unknown (0), the ticks wait, and this returns 0.
  std::uint64_t nanoseconds(std::uint64_t ticks, std::uint32_t kilohertz) {
    constexpr std::uint64_t kPerMillisecond = 1'000'000;
    ticks_ += ticks;
    if (kilohertz == 0) return 0;
    // Whole milliseconds first, so that nothing overflows.
    const std::uint64_t whole = ticks_ / kilohertz;
    const std::uint64_t part = (ticks_ % kilohertz * kPerMillisecond) + remainder_;
    ticks_ = 0;
    remainder_ = part % kilohertz;
    return (whole * kPerMillisecond) + (part / kilohertz);
  }

 private:
  std::uint64_t ticks_ = 0;
  std::uint64_t remainder_ = 0;
};

}  // namespace accelstat
