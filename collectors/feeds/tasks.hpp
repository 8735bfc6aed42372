#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

/// Sources that serve the whole machine, and so are read once for all devices.
namespace accelstat::feeds {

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

struct Identity {
  std::optional<HostTask> process{};
  std::optional<HostTask> thread{};

  bool operator==(const Identity&) const = default;
};

/// Null for nobody known.
using Who = std::shared_ptr<const Identity>;

// Each is absent once the task has ended.
std::optional<HostTask> find_process(const std::filesystem::path& procfs, std::uint64_t pid);
std::optional<HostTask> find_thread(const std::filesystem::path& procfs, std::uint64_t pid,
                                    std::uint64_t tid);
std::optional<Identity> identify_thread(const std::filesystem::path& procfs, std::uint64_t tid);

/// Whether the ids in `procfs` are those that the kernel itself uses, and not a container's.
bool shows_host_pids(const std::filesystem::path& procfs);

}  // namespace accelstat::feeds
