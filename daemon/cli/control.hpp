#pragma once

#include <set>
#include <string>

#include "config/settings.hpp"
#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"

namespace accelstat::cli {

/// Sends the request to the daemon and prints the outcome. Returns the exit status, which for a
/// pause with a program is that program's.
int control_daemon(const ControlCommand& command, const Settings& settings);

/// The status of every collector, and each device's rates. Reason::absent: no daemon runs.
Result<control::Reply> ask_activity(const Settings& settings);

/// The devices whose `collector` a daemon is running. None if there is no daemon to ask.
std::set<std::string> devices_in_use(const Settings& settings, std::string_view collector);

}  // namespace accelstat::cli
