#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "common/base/signals.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/control.hpp"
#include "daemon/cli/diagnosis.hpp"
#include "daemon/control/controller.hpp"
#include "daemon/devices/discovery.hpp"
#include "daemon/export/activity/monitor.hpp"
#include "daemon/system/log.hpp"
#include "daemon/system/runtime_directory.hpp"

namespace accelstat::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTrialTimeout = 5s;

bool comes_true(const std::function<bool()>& condition) {
  const Time deadline = Clock::now() + kTrialTimeout;
  while (!condition() && Clock::now() < deadline) std::this_thread::sleep_for(10ms);
  return condition();
}

Exit print_diagnosis(const control::Reply& found, const Settings& settings, bool has_daemon) {
  const Diagnosis diagnosis = diagnose(found, settings, has_daemon);
  const std::string source =
      has_daemon
          ? "This is what the running daemon finds."
          : fmt::format("No daemon runs. This is what one would find, as user {}.", ::geteuid());
  const Exit printed = print(fmt::format("{}\n\n{}", source, diagnosis.text));
  return diagnosis.has_fault ? Exit::failed : printed;
}

/// The daemon's first poll, under the stops and pauses that are in force.
Exit try_collectors(Settings settings) {
  settings.options.edit<General>().is_brief = true;
  const auto folder = runtime_directory(settings);
  const auto lock = lock_runtime_directory(folder);
  if (!lock) return report_error(lock.error(), Exit::failed);
  // A lock that root has just made must not keep out the folder's own daemon.
  if (struct stat owner{}; ::stat(folder.c_str(), &owner) == 0)
    std::ignore = ::fchown(lock->get(), owner.st_uid, owner.st_gid);
  // What is taken must be given back, so these wait for the end. The log's thread inherits that.
  block_signals({SIGINT, SIGTERM, SIGHUP, SIGPIPE});
  log::configure(LogLevel::error, settings.log_format);

  Fleet fleet;
  Discovery discovery{settings.sources, host_of(settings), [] {}};
  control::Controller controller{fleet, folder, [&] { return discovery.notes(); }};
  discovery.configure(settings);
  const bool has_looked = comes_true([&] { return discovery.has_looked(); });
  fleet.update(discovery.offers(settings), settings, Clock::now());
  comes_true([&] { return std::ranges::all_of(fleet.views(Clock::now()), &DeviceView::settled); });

  const control::Pending status = controller.begin({control::Verb::activity});
  comes_true([&] { return status().has_value(); });
  control::Reply found = status().value_or(control::Answer{}).reply;
  found.activity = activity::Monitor{}.describe(fleet.views(Clock::now()), {});
  if (!has_looked)
    found.notes.emplace_back("a vendor's library has not answered, so devices may be missing");

  discovery.request_stop();
  const Time deadline = Clock::now() + kTrialTimeout;
  const bool has_ended = fleet.shut_down(deadline) && discovery.wait_until(deadline);
  const Exit outcome = print_diagnosis(found, settings, false);
  // Destructors would wait for a stuck thread.
  if (!log::flush(Clock::now() + 500ms) || !has_ended) std::_Exit(static_cast<int>(outcome));
  return outcome;
}

}  // namespace

Exit run(const DoctorCommand& /*unused*/, const Settings& settings) {
  const auto reply = ask_activity(settings);
  if (reply) return print_diagnosis(*reply, settings, true);
  if (reply.error().reason != Reason::absent) return report_error(reply.error(), Exit::failed);
  return try_collectors(settings);
}

}  // namespace accelstat::cli
