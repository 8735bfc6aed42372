#include <exception>
#include <span>

#include "collectors/amd/sqtt/library_child.hpp"
#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/control.hpp"
#include "daemon/cli/copy_probes.hpp"
#include "daemon/cli/daemon.hpp"
#include "daemon/cli/doctor.hpp"
#include "daemon/cli/record.hpp"
#include "daemon/cli/replay.hpp"
#include "daemon/cli/stat.hpp"
#include "daemon/cli/top.hpp"
#include "daemon/control/socket.hpp"
#include "daemon/system/log.hpp"

namespace accelstat::cli {
namespace {

using config::Configuration;

Exit run(const PrintCommand& command, const Configuration& /*unused*/) {
  return print(command.text);
}
Exit run(const ReplayCommand& command, const Configuration& configuration) {
  return replay(command, configuration.settings());
}

Exit run(const CopyProbesCommand& command, const Configuration& /*unused*/) {
  return copy_probes(command.folder);
}

Exit run(const StatCommand& command, const Configuration& configuration) {
  return stat(command, configuration.settings());
}

Exit run(const RecordCommand& command, const Configuration& configuration) {
  return record(command, configuration.settings());
}

Exit run(const TopCommand& command, const Configuration& configuration) {
  return top(command, configuration.settings());
}

Exit run(const DoctorCommand& /*unused*/, const Configuration& configuration) {
  return doctor(configuration.settings());
}

int run(const ControlCommand& command, const Configuration& configuration) {
  return control_daemon(command, configuration.settings());
}

Exit run(const DaemonCommand& command, const Configuration& configuration) {
  const auto policy = http::load_policy(configuration.settings().web_config_file);
  if (!policy) return report_error(policy.error(), Exit::usage);
  if (const std::string& name = configuration.settings().control_group; !name.empty()) {
    if (const auto group = control::find_group(name); !group)
      return report_error(group.error(), Exit::usage);
  }
  if (command.check_only) return print("The configuration is valid.\n");
  const auto served = run_daemon(configuration, *policy);
  if (served) return Exit::done;
  log::error("cannot start", {{"err", served.error().message}});
  log::flush(Clock::now() + std::chrono::seconds{3});
  return Exit::failed;
}

int run(std::span<const char* const> arguments) {
  if (arguments.size() > 1 && arguments[1] == sqtt::kChildArgument) {
    return sqtt::serve_as_child(arguments);
  }
  const auto line = parse_command_line(arguments);
  const auto configuration = line.and_then([](const CommandLine& parsed) {
    return Configuration::load(parsed.config_file, parsed.flags);
  });
  if (!configuration) return static_cast<int>(report_error(configuration.error(), Exit::usage));
  return std::visit(
      [&](const auto& command) { return static_cast<int>(run(command, *configuration)); },
      line->command);
}

}  // namespace
}  // namespace accelstat::cli

int main(int argc, char** argv) {
  namespace cli = accelstat::cli;
  try {
    return cli::run({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    return static_cast<int>(
        cli::report_error({accelstat::Reason::failed, error.what()}, cli::Exit::failed));
  }
}
