#pragma once

#include <set>
#include <string>

#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::cli {

/// Sends the request to the daemon and prints the outcome. Returns the exit status, which for a
/// pause with a program is that program's.
int control_daemon(const ControlCommand& command, const Settings& settings);

/// The status of every collector, and each device's rates. Reason::absent: no daemon runs.
Result<control::Reply> ask_activity(const Settings& settings);

/// A daemon's, each after its device. None if no daemon answers.
std::set<std::pair<std::string, std::string>> running_collectors(const Settings& settings);

}  // namespace accelstat::cli
