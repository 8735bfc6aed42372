#include "daemon/export/systemd.hpp"

#include <fmt/format.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "common/base/library.hpp"
#include "daemon/system/log.hpp"

namespace accelstat::systemd {
namespace {

struct Library {
  decltype(sd_notify)* notify = nullptr;
  decltype(sd_listen_fds)* listen_fds = nullptr;
  decltype(sd_watchdog_enabled)* watchdog_enabled = nullptr;
};

/// The system's own libsystemd, which a machine or an image without systemd lacks.
std::optional<Library> load() {
  if (::secure_getenv("NOTIFY_SOCKET") == nullptr && ::secure_getenv("LISTEN_FDS") == nullptr) {
    return std::nullopt;
  }
  const auto found = load_library("libsystemd.so.0");
  if (!found) {
    log::warn("systemd cannot be told that we are ready; install libsystemd",
              {{"why", found.error().message}});
    return std::nullopt;
  }
  Library calls;
  Binder binder{*found};
  binder.required(calls.notify, "sd_notify");
  binder.required(calls.listen_fds, "sd_listen_fds");
  binder.required(calls.watchdog_enabled, "sd_watchdog_enabled");
  return binder.missing().empty() ? std::optional{calls} : std::nullopt;
}

const std::optional<Library>& library() {
  static const std::optional<Library> loaded = load();
  return loaded;
}

void notify(const std::string& assignments) {
  if (library()) library()->notify(0, assignments.c_str());
}

/// Such as "2 devices; collectors: 3 running, 1 paused".
std::string summary_of(std::span<const DeviceView> devices) {
  const auto accelerators = std::ranges::count_if(devices, &DeviceView::is_accelerator);
  if (accelerators == 0) return "No device found";
  std::map<State, std::size_t> counts;
  for (const DeviceView& device : devices) {
    for (const CollectorStatus& each : device.snapshot->collectors) ++counts[device.state_of(each)];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  return fmt::format("{} device{}; collectors: {}", accelerators, accelerators == 1 ? "" : "s",
                     fmt::join(parts, ", "));
}

}  // namespace

std::vector<Descriptor> inherited_sockets() {
  std::vector<Descriptor> sockets;
  if (!library()) return sockets;
  for (int left = library()->listen_fds(0), number = SD_LISTEN_FDS_START; left > 0; --left) {
    sockets.emplace_back(number++);
  }
  return sockets;
}

void report_ready() { notify("READY=1"); }
void report_stopping() { notify("STOPPING=1\nSTATUS=Giving the counters back"); }

void report_reloading() {
  notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", nanoseconds_of(Clock::now()) / 1000));
}

Reporter::Reporter() {
  std::uint64_t microseconds = 0;
  if (library() && library()->watchdog_enabled(0, &microseconds) > 0) {
    // Any longer would overflow, and change nothing.
    watchdog_ = std::chrono::microseconds{std::min<std::uint64_t>(microseconds, INT32_MAX)};
  }
}

Duration Reporter::interval() const { return watchdog_ ? *watchdog_ / 2 : Duration::max(); }

void Reporter::tick(std::span<const DeviceView> devices, bool last_reload_succeeded) {
  if (watchdog_) notify("WATCHDOG=1");
  const std::string status =
      summary_of(devices) + (last_reload_succeeded ? "" : "; the last reload was refused");
  if (status_ != status) notify("STATUS=" + status);
  status_ = status;
}

}  // namespace accelstat::systemd
