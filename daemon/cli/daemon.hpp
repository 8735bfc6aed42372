#pragma once

#include "common/base/result.hpp"
#include "config/configuration.hpp"
#include "daemon/http/policy.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat {

/// Serves until SIGTERM or SIGINT. If a device's thread is stuck then, this ends the process
/// itself, with status 0.
Result<void> run_daemon(config::Configuration configuration, const Settings& settings,
                        http::Policy policy);

}  // namespace accelstat
