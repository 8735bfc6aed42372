#pragma once

#include <span>
#include <string>

#include "collectors/host/probe_server/probe_health.hpp"
#include "common/timeline/options.hpp"
#include "daemon/devices/snapshot.hpp"

namespace accelstat::metrics {

/// A whole scrape, in Prometheus's text format 0.0.4. It takes over the memory of `spare`.
std::string daemon_page(std::span<const DeviceView> devices, bool last_reload_succeeded,
                        const host::ProbeHealth& probes = {},
                        std::optional<timeline::Tally> timeline = {}, std::string spare = {});

/// Only what is true of a recording: nothing of a daemon or of its collectors' state.
std::string replay_page(std::span<const DeviceView> devices);

}  // namespace accelstat::metrics
