#pragma once

#include "config/settings.hpp"
#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"

namespace accelstat::cli {

/// Measures the DPA for a while, with no daemon, and leaves its counters as it found them.
Exit stat(const StatCommand& command, Settings settings);

}  // namespace accelstat::cli
