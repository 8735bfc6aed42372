#pragma once

#include "config/settings.hpp"
#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"

namespace accelstat::cli {

/// A live view on a terminal, and elsewhere one table.
Exit top(const TopCommand& command, const Settings& settings);

}  // namespace accelstat::cli
