#pragma once

#include <memory>
#include <string_view>

#include "collectors/collector.hpp"
#include "collectors/drm/job_history.hpp"
#include "collectors/drm/timed_gpus.hpp"
#include "collectors/host/proc/descriptor_scan.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "common/base/clock.hpp"

namespace accelstat::fdinfo {

inline constexpr std::string_view kName = "fdinfo";

struct Setup {
  host::Gpu gpu;
  std::shared_ptr<host::Proc> proc;
  std::shared_ptr<host::DescriptorScan> scan;
  std::shared_ptr<drm::JobHistory> history;
  std::shared_ptr<drm::TimedGpus> timed_gpus = std::make_shared<drm::TimedGpus>();
};

/// Busy time for each process, from the fdinfo of its clients.
Offer make_offer(DeviceInfo device, const Setup& setup);

}  // namespace accelstat::fdinfo
