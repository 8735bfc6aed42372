#pragma once

#include <memory>
#include <string_view>

#include "collectors/collector.hpp"
#include "collectors/drm/shared.hpp"
#include "collectors/host/proc/descriptor_scan.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "common/base/clock.hpp"

namespace accelstat::fdinfo {

inline constexpr std::string_view kName = "fdinfo";

struct Setup {
  host::Gpu gpu;
  std::filesystem::path procfs;
  std::shared_ptr<host::DescriptorScan> scan;
  std::shared_ptr<drm::Shared> shared;
  Duration poll_interval;
  std::function<Time()> now = Clock::now;
};

/// Busy time for each process, from the fdinfo of its clients.
Offer make_offer(DeviceInfo device, const Setup& setup);

}  // namespace accelstat::fdinfo
