#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "base/clock.hpp"
#include "collectors/cuda/nvml_interface.hpp"

namespace accelstat::cuda {

/// Turns NVML's percentages into time. Dates are in microseconds since 1970, as NVML's are.
class BusyTime {
 public:
  struct Shares {
    std::map<std::uint64_t, std::uint64_t> nanoseconds;  ///< by pid
    std::uint64_t implausible = 0;                       ///< samples
  };

  BusyTime(std::uint64_t date, Time now) : since_(date), since_time_(now) {}

  /// What to ask NVML for.
  [[nodiscard]] std::uint64_t since() const { return since_; }
  Shares take(std::span<const nvml::Sample> samples, std::uint64_t date, Time now);

 private:
  std::uint64_t since_;
  Time since_time_;  ///< the same moment, on a clock that is never set
};

}  // namespace accelstat::cuda
