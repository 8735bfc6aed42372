#pragma once

#include <memory>

#include "collectors/collector.hpp"
#include "collectors/drm/job_history.hpp"
#include "collectors/drm/oa/options.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "common/base/clock.hpp"

namespace accelstat::oa {

struct Setup {
  Host host;
  host::Gpu gpu;
  std::shared_ptr<drm::JobHistory> history;
  Options options;
};

/// Busy cycles, instructions and a metric set's counters, from an Intel GPU's OA stream.
Offer make_offer(DeviceInfo device, const Setup& setup);

}  // namespace accelstat::oa
