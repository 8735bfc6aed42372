#pragma once

#include <cstdint>
#include <optional>

#include "common/base/clock.hpp"

namespace accelstat::fdinfo {

/// Finds the rate of xe's timer, which fdinfo does not state, by comparing it with our clock.
class TimerRate {
 public:
  /// The timer showed `ticks` at some time between `before` and `after`.
  void observe(std::uint64_t ticks, Time before, Time after);
  /// The timer may have stood still since the last observation.
  void interrupt() { first_.reset(); }
  /// 0 until it is known.
  [[nodiscard]] std::uint32_t kilohertz() const { return kilohertz_; }

 private:
  struct Observation {
    std::uint64_t ticks;
    Time before;
    Time after;
  };

  std::optional<Observation> first_;
  std::uint32_t kilohertz_ = 0;
  bool is_certain_ = false;
};

}  // namespace accelstat::fdinfo
