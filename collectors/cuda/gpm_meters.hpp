#pragma once

#include <string_view>

#include "collectors/cuda/holders.hpp"

namespace accelstat::cuda {

inline constexpr std::string_view kEngine = "cuda";
inline constexpr std::array kUseMeasures{
    Measure{Quantity::estimated_busy_seconds, Method::estimated}};

/// GPM knows no processes, so a whole GPU's core seconds wait for NVML's next busy times.
class CoreSeconds {
 public:
  void accrue(Sink& sink, const Result<nvml::Activity>& activity);
  void bill(Sink& sink, const host::Shares& busy);

 private:
  nvml::Activity waiting_;
};

/// Gives an instance's work to its only process, or else to its only workload, or else to nobody.
/// Fails if its busy time cannot be measured.
Result<void> bill_instance(Sink& sink, const nvml::Instance& instance, const Holders& holders);

}  // namespace accelstat::cuda
