#pragma once

#include <memory>
#include <string_view>

#include "base/clock.hpp"
#include "collectors/collector.hpp"
#include "collectors/drm/gpu.hpp"
#include "collectors/drm/shared.hpp"
#include "collectors/feeds/proc/descriptor_scan.hpp"

namespace accelstat::fdinfo {

inline constexpr std::string_view kName = "fdinfo";

struct Setup {
  drm::Gpu gpu;
  std::filesystem::path procfs;
  std::shared_ptr<feeds::DescriptorScan> scan;
  std::shared_ptr<drm::Shared> shared;
  Duration poll_interval;
  std::function<Time()> now = Clock::now;
};

/// Busy time for each process, from the fdinfo of its clients.
Offer make_offer(DeviceInfo device, const Setup& setup);

}  // namespace accelstat::fdinfo
