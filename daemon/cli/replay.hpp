#pragma once

#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"

namespace accelstat::cli {

/// Prints the totals of the files that are good, and fails if any other was named or found.
Exit replay(const ReplayCommand& command, const Settings& settings);

}  // namespace accelstat::cli
