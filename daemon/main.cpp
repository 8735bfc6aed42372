#include <exception>
#include <span>

#include "daemon/cli/command_line.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/replay.hpp"
#include "daemon/daemon.hpp"
#include "daemon/log.hpp"

namespace accelstat::cli {
namespace {

Exit run(const PrintCommand& command) { return print(command.text); }

Exit run(const DaemonCommand& command) {
  auto configuration = config::Configuration::load(command.config_file, command.flags);
  if (!configuration) return complain(configuration.error(), Exit::usage);
  if (command.check_only) return print("The configuration is valid.\n");

  const auto served = run_daemon(*std::move(configuration));
  if (served) return Exit::done;
  log::error("cannot start", {{"err", served.error().message}});
  log::flush(Clock::now() + std::chrono::seconds{3});
  return Exit::failed;
}

Exit run(const ReplayCommand& command) { return replay(command); }

Exit run(std::span<const char* const> arguments) {
  const auto command = parse_command_line(arguments);
  if (!command) return complain(command.error(), Exit::usage);
  return std::visit([](const auto& each) { return run(each); }, *command);
}

}  // namespace
}  // namespace accelstat::cli

int main(int argc, char** argv) {
  namespace cli = accelstat::cli;
  try {
    return static_cast<int>(cli::run({argv, static_cast<std::size_t>(argc)}));
  } catch (const std::exception& error) {
    return static_cast<int>(
        cli::complain({accelstat::Reason::failed, error.what()}, cli::Exit::failed));
  }
}
