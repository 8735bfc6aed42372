#pragma once

#include <array>
#include <optional>

#include "collectors/cuda/reading.hpp"

namespace accelstat::nvml {

/// Fails unless the GPU has GPM, NVIDIA's performance monitor, as those from Hopper on do.
Result<void> check_gpm(const Api& api, Device gpu);

/// Samples GPM for a whole GPU, or for one of its instances. It must end before NVML does.
class GpmSampler {
 public:
  GpmSampler(const Api& api, Device gpu, std::optional<std::uint32_t> instance)
      : api_(api), gpu_(gpu), instance_(instance) {}
  GpmSampler(const GpmSampler&) = delete;
  GpmSampler& operator=(const GpmSampler&) = delete;
  ~GpmSampler();

  /// Empty for the first sample, and while it is too soon for the next.
  Result<Activity> take(const Request& request);

 private:
  Result<void> sample();
  [[nodiscard]] Result<Activity> compare(Duration between) const;

  const Api& api_;
  Device gpu_;
  std::optional<std::uint32_t> instance_;
  std::array<GpmSample, 2> samples_{};  ///< the older first
  std::optional<Time> sampled_at_;
};

}  // namespace accelstat::nvml
