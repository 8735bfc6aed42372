#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "base/clock.hpp"
#include "collectors/collector.hpp"
#include "collectors/drm/gpu.hpp"
#include "collectors/drm/shared.hpp"
#include "collectors/feeds/proc/descriptor_scan.hpp"

namespace accelstat::fdinfo {

inline constexpr std::string_view kName = "fdinfo";

inline constexpr std::array<std::string_view, 1> kCapacityLabels{"engine"};
inline constexpr Gauge kCapacity{
    "engine_capacity", kCapacityLabels,
    "Engines in a class, as the driver states it: the busy seconds that one second can hold."};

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
