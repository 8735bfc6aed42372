#pragma once

#include "daemon/cli/console.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::cli {

/// Asks the daemon what it can measure or, where none runs, tries each collector for a moment.
Exit doctor(const Settings& settings);

}  // namespace accelstat::cli
