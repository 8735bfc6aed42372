#pragma once

#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::cli {

/// Measures the DPA for a while, with no daemon, and leaves its counters as it found them.
Exit stat(const StatCommand& command, const Settings& settings);

}  // namespace accelstat::cli
