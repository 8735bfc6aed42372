#include <malloc.h>
#include <sys/resource.h>

#include <exception>
#include <span>
#include <system_error>

#include "common/base/signals.hpp"
#include "config/configuration.hpp"
#include "daemon/cli/command_line.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/control.hpp"
#include "daemon/cli/copy_probes.hpp"
#include "daemon/cli/daemon.hpp"
#include "daemon/control/socket.hpp"
#include "daemon/system/log.hpp"

namespace accelstat::cli {
namespace {

using config::Configuration;

Exit run(const PrintCommand& command, const Settings& /*unused*/) { return print(command.text); }

Exit run(const CopyProbesCommand& command, const Settings& /*unused*/) {
  return copy_probes(command.folder);
}

int run(const ControlCommand& command, const Settings& settings) {
  return control_daemon(command, settings);
}

Exit serve(const DaemonCommand& command, const Configuration& configuration,
           const Settings& settings) {
  const auto policy = http::load_policy(settings.web_config_file);
  if (!policy) return report_error(policy.error(), Exit::usage);
  if (const std::string& name = settings.control_group; !name.empty()) {
    if (const auto group = control::find_group(name); !group)
      return report_error(group.error(), Exit::usage);
  }
  if (command.check_only) return print("The configuration is valid.\n");
  const auto served = run_daemon(configuration, settings, *policy);
  if (served) return Exit::done;
  log::error("cannot start", {{"err", served.error().message}});
  log::flush(Clock::now() + std::chrono::seconds{3});
  return Exit::failed;
}

int run_command_line(std::span<const char* const> arguments) {
  // To the daemon it means a reload, however early it comes.
  const BlockedSignals blocked = block_signals({SIGHUP});
  const Sources sources = all_sources();
  for (const Source* source : sources) {
    if (source->run_child == nullptr) continue;
    if (const auto status = source->run_child(arguments)) return *status;
  }
  const auto line = parse_command_line(sources, arguments);
  const auto configuration = line.and_then([&](const CommandLine& parsed) {
    return Configuration::load(schema_of(sources), parsed.config_file, parsed.flags);
  });
  if (!configuration) return static_cast<int>(report_error(configuration.error(), Exit::usage));
  const Settings settings = settings_of(sources, configuration->options());
  return std::visit(
      [&]<class Command>(const Command& command) {
        if constexpr (std::is_same_v<Command, DaemonCommand>) {
          return static_cast<int>(serve(command, *configuration, settings));
        } else {
          ::pthread_sigmask(SIG_SETMASK, &blocked.mask_before, nullptr);
          return static_cast<int>(run(command, settings));
        }
      },
      line->command);
}

/// glibc maps 64 MiB for each thread's heap. One heap for all fragments more, so that is only for
/// a process whose address space is limited.
void spare_address_space() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
}

std::string explain(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return "out of memory; raise the limit on address space (ulimit -v, LimitAS)";
  const auto* failure = dynamic_cast<const std::system_error*>(&error);
  if (failure == nullptr || failure->code() != std::errc::resource_unavailable_try_again)
    return error.what();
  return "cannot start a thread; raise the limit on address space (ulimit -v, LimitAS) or on "
         "tasks (ulimit -u, TasksMax)";
}

}  // namespace
}  // namespace accelstat::cli

int main(int argc, char** argv) {
  namespace cli = accelstat::cli;
  cli::spare_address_space();
  try {
    return cli::run_command_line({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    return static_cast<int>(
        cli::report_error({accelstat::Reason::failed, cli::explain(error)}, cli::Exit::failed));
  }
}
