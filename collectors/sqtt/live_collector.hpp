#pragma once

#include <memory>

#include "collectors/collector.hpp"
#include "collectors/feeds/proc/owners.hpp"
#include "collectors/feeds/socket/probe_hub.hpp"
#include "collectors/sqtt/options.hpp"

namespace accelstat::sqtt {

struct LiveSetup {
  std::shared_ptr<feeds::ProbeHub> hub;
  std::shared_ptr<feeds::Owners> owners;
  Options options;
};

/// Counts what the ROCm probes report of one GPU, and grants them turns to trace.
Offer live_offer(const DeviceInfo& device, const LiveSetup& setup);

}  // namespace accelstat::sqtt
