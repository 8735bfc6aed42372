#pragma once

#include <memory>
#include <optional>

#include "collectors/collector.hpp"
#include "collectors/drm/job_history.hpp"
#include "collectors/drm/jobs/feed.hpp"
#include "collectors/drm/timed_gpus.hpp"

namespace accelstat::jobs {

struct Setup {
  std::optional<host::Gpu> gpu;  ///< absent for kUnknownDevice
  std::shared_ptr<Feed> feed;
  std::shared_ptr<drm::JobHistory> history;
  std::shared_ptr<drm::TimedGpus> timed_gpus;
};

/// Submissions and estimated busy time for each thread.
Offer make_offer(DeviceInfo device, const Setup& setup);

}  // namespace accelstat::jobs
