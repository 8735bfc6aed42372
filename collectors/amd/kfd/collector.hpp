#pragma once

#include <functional>
#include <memory>

#include "collectors/collector.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/sysfs/gpu.hpp"

namespace accelstat::kfd {

inline constexpr std::string_view kName = "kfd";

struct Setup {
  Host host;
  host::Gpu gpu;
  std::vector<std::uint64_t> ids;  ///< see Topology
};

/// Shares a GPU's busy time, less that of graphics, among the ROCm processes that use it.
Offer make_offer(DeviceInfo device, const Setup& setup);

}  // namespace accelstat::kfd
