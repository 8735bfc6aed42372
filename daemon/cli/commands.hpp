#pragma once

#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::cli {

/// Measures the DPA for a while, with no daemon, and leaves its counters as it found them.
Exit run(const StatCommand& command, const Settings& settings);

/// Measures for a while with no daemon, saves the raw input, and prints the totals.
Exit run(const RecordCommand& command, const Settings& settings);

/// Prints the totals of the files that are good, and fails if any other was named or found.
Exit run(const ReplayCommand& command, const Settings& settings);

/// A live view on a terminal, and elsewhere one table.
Exit run(const TopCommand& command, const Settings& settings);

/// Asks the daemon what it can measure or, where none runs, tries each collector for a moment.
Exit run(const DoctorCommand& command, const Settings& settings);

}  // namespace accelstat::cli
