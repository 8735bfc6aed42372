#pragma once

#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::cli {

/// A live view on a terminal, and elsewhere one table.
Exit top(const TopCommand& command, const Settings& settings);

}  // namespace accelstat::cli
