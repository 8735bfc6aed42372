#pragma once

#include "config/settings.hpp"
#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"

namespace accelstat::cli {

/// Measures for a while with no daemon, saves the raw input, and prints the totals.
Exit record(const RecordCommand& command, const Settings& settings);

}  // namespace accelstat::cli
