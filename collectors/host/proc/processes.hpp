#pragma once

#include <filesystem>
#include <map>

#include "collectors/host/proc/tasks.hpp"
#include "common/base/clock.hpp"

namespace accelstat::host {

/// Tells whose the host pids are that a driver reports, and reads each one's cgroup only once.
class Processes {
 public:
  explicit Processes(std::filesystem::path procfs)
      : procfs_(std::move(procfs)), has_host_pids_(shows_host_pids(procfs_)) {}

  /// Null if `procfs` is a container's. One that has just ended is still known.
  IdentityPtr find(std::uint64_t pid, Time now) {
    if (!has_host_pids_) return nullptr;
    auto& [who, seen] = known_[pid];
    const auto process = find_process(procfs_, pid);
    if (process && !(who && who->process->is(*process))) {
      who = std::make_shared<const Identity>(identify_process(procfs_, *process));
    } else if (!who) {
      who = std::make_shared<const Identity>(Identity{HostTask{pid}});
    }
    seen = now;
    return who;
  }

  void forget_idle(Time now) {
    std::erase_if(known_, [&](const auto& entry) {
      return now - entry.second.second > std::chrono::seconds{10};
    });
  }

 private:
  std::filesystem::path procfs_;
  bool has_host_pids_;
  std::map<std::uint64_t, std::pair<IdentityPtr, Time>> known_;
};

}  // namespace accelstat::host
