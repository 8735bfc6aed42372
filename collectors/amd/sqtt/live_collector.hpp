#pragma once

#include <memory>

#include "collectors/amd/sqtt/options.hpp"
#include "collectors/collector.hpp"
#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/host/proc/owners.hpp"

namespace accelstat::sqtt {

struct LiveSetup {
  std::shared_ptr<host::ProbeHub> hub;
  std::shared_ptr<host::Owners> owners;
  Options options;
};

/// Counts what the ROCm probes report of one GPU, and grants them turns to trace.
Offer live_offer(const DeviceInfo& device, const LiveSetup& setup);

}  // namespace accelstat::sqtt
