#pragma once

#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::cli {

/// Measures for a while with no daemon, saves the raw input, and prints the totals.
Exit record(const RecordCommand& command, const Settings& settings);

}  // namespace accelstat::cli
