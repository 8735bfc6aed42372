#include "daemon/devices/probe_service.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/unix_socket.hpp"
#include "daemon/system/chart.hpp"
#include "daemon/system/log.hpp"
#include "daemon/system/runtime_directory.hpp"

namespace accelstat {
namespace {

/// Any local user may connect. The folder outlives us, since workloads have it mounted.
Result<Descriptor> listen_for_anyone(const std::filesystem::path& path) {
  const std::string place = fmt::format(
      "cannot use the probe socket {} (choose another with --probe.socket)", path.native());
  if (::mkdir(path.parent_path().c_str(), 0755) == 0) ::chmod(path.parent_path().c_str(), 0755);
  return listen_to_all_at(path, SOCK_SEQPACKET | SOCK_NONBLOCK, place);
}

/// SELinux keeps containers from writing to a socket with /run's label, and relabels no hostPath.
void open_to_containers(const std::filesystem::path& socket) {
  constexpr const char* kAttribute = "security.selinux";
  const std::string label = "system_u:object_r:container_file_t:s0";
  if (::getxattr(socket.parent_path().c_str(), kAttribute, nullptr, 0) < 0) return;
  for (const auto& path : {socket.parent_path(), socket}) {
    if (::setxattr(path.c_str(), kAttribute, label.c_str(), label.size() + 1, 0) == 0) continue;
    log::warn("SELinux may keep workloads' probes from the daemon; give them the type spc_t",
              {{"why", fail_errno(errno, path.native()).value().message}});
  }
}

void log_probe_error(const host::ProbeServer::ErrorReport& report) {
  const host::HostTask process = report.who ? *report.who->process : host::HostTask{};
  log::warn("trouble with a probe", {{"reason", report.reason},
                                     {"pid", std::to_string(process.id)},
                                     {"process", process.name},
                                     {"why", report.text}});
}

}  // namespace

Result<void> ProbeService::listen(const Settings& settings) {
  return listen_for_anyone(probe_socket(settings)).map([&](Descriptor listener) {
    path_ = probe_socket(settings);
    // Only the default folder is ours alone.
    if (chart::is_used() && settings.probe_socket.empty()) open_to_containers(path_);
    server_.emplace(std::move(listener), proc_, *hub_, log_probe_error);
  });
}

void ProbeService::announce(const General& general) const {
  const auto set_file = [this](const char* suffix, bool is_there, std::string_view otherwise) {
    const std::string file = path_.native() + suffix;
    if (!is_there) {
      ::unlink(file.c_str());
    } else if (!Descriptor{::open(file.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0644)} &&
               errno != EEXIST) {
      log::warn(otherwise, {{"why", fail_errno(errno, file).value().message}});
    }
  };
  set_file(wire::kTracesSuffix, general.takes_live_traces,
           "workloads will give live traces only with ACCELSTAT_PROBE_TRACES=1");
  set_file(wire::kNamesSuffix, general.names_kernels,
           "workloads will name their kernels only with ACCELSTAT_PROBE_NAMES=1");
}

void ProbeService::start() {
  worker_.emplace("probes", [this](const Worker& worker) {
    while (!worker.is_stopping()) server_->serve();
  });
}

void ProbeService::request_stop() {
  if (!path_.empty()) {
    announce({});
    ::unlink(std::exchange(path_, {}).c_str());
  }
  if (worker_) worker_->request_stop();
  hub_->wake();
}

}  // namespace accelstat
