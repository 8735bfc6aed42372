#pragma once

#include <functional>
#include <memory>

#include "collectors/collector.hpp"
#include "collectors/drm/gpu.hpp"
#include "collectors/drm/shared.hpp"
#include "collectors/host.hpp"

namespace accelstat::kfd {

inline constexpr std::string_view kName = "kfd";

struct Setup {
  Host host;
  drm::Gpu gpu;
  std::vector<std::uint64_t> ids;  ///< see Topology
  std::shared_ptr<drm::Shared> shared;
  Duration poll_interval;
  std::function<Time()> now = Clock::now;
};

/// Shares a GPU's busy time, less that of graphics, among the ROCm processes that use it.
Offer make_offer(DeviceInfo device, const Setup& setup);

}  // namespace accelstat::kfd
