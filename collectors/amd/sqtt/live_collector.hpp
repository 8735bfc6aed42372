#pragma once

#include <memory>

#include "collectors/amd/sqtt/options.hpp"
#include "collectors/collector.hpp"
#include "collectors/host/probe_server/probe_hub.hpp"

namespace accelstat::sqtt {

struct LiveSetup {
  std::shared_ptr<host::ProbeHub> hub;
  std::shared_ptr<host::Proc> proc;
  Options options;
};

/// Counts what the ROCm probes report of one GPU, and lets them trace.
Offer live_offer(const DeviceInfo& device, const LiveSetup& setup);

}  // namespace accelstat::sqtt
