#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collectors/model/work.hpp"

/// What all devices share.
namespace accelstat::host {

/// One life of a process or thread id.
struct HostTask {
  std::uint64_t id = 0;
  std::uint64_t born = 0;  ///< in clock ticks since boot; 0 if it is not known
  std::string name{};

  [[nodiscard]] bool is(const HostTask& other) const {
    return id == other.id && born == other.born;
  }
  bool operator==(const HostTask&) const = default;
};

/// These programs hold a device open on behalf of whoever uses it.
inline bool is_device_broker(std::string_view name) {
  return name == "systemd-logind" || name == "elogind" || name == "seatd";
}

struct Identity {
  std::optional<HostTask> process{};
  std::optional<HostTask> thread{};
  /// Of the process, as its cgroup tells it: with no pod's or container's name yet.
  Workload workload{};
  std::optional<std::uint32_t> uid{};  ///< the real one, of the process

  [[nodiscard]] Identity without_thread() const { return {process, std::nullopt, workload, uid}; }

  bool operator==(const Identity&) const = default;
};

/// Null for nobody known.
using IdentityPtr = std::shared_ptr<const Identity>;

// Each is absent once the task has ended.
std::optional<HostTask> find_process(const std::filesystem::path& procfs, std::uint64_t pid);
std::optional<HostTask> find_thread(const std::filesystem::path& procfs, std::uint64_t pid,
                                    std::uint64_t tid);

/// The folder that shows a process's descriptors and cgroup: its own or, once its first thread has
/// exited, that of another thread.
std::filesystem::path live_folder_of(const std::filesystem::path& procfs, std::uint64_t pid);

/// If it is still of the process that it was `before`, its cgroup is not read again.
std::optional<Identity> identify_thread(const std::filesystem::path& procfs, std::uint64_t tid,
                                        const IdentityPtr& before = {});

/// `process` with its workload and uid. Ask seldom: it takes a lock that all of the kernel's
/// cgroups share.
Identity identify_process(const std::filesystem::path& procfs, const HostTask& process);

/// Whether the path lies on the kernel's procfs, and not in a folder that stands for it.
bool is_real_proc(const std::filesystem::path& path);
/// Whether the ids in `procfs` are those that the kernel itself uses, and not a container's.
bool shows_host_pids(const std::filesystem::path& procfs);
/// Whether they are those that system calls give to this process.
bool shows_our_pids(const std::filesystem::path& procfs);

/// A task's id in each pid namespace, from that of its folder's /proc down to its own. Empty once
/// it has ended.
std::vector<std::uint64_t> nested_ids(const std::filesystem::path& folder);

}  // namespace accelstat::host
