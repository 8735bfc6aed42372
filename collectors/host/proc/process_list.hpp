#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <unordered_map>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/result.hpp"

namespace accelstat::host {

/// Tells which processes are new and which have run, without a walk through /proc where it can.
///
/// Linux gives out pids in rising order and shows the last in /proc/loadavg, and it answers for any
/// process's CPU clock. Both go by the caller's pid namespace, so another namespace's /proc has to
/// be listed each time.
class ProcessList {
 public:
  explicit ProcessList(std::filesystem::path procfs);

  /// The pid of each process that has started since the last call, and perhaps of older ones too.
  Result<std::vector<std::uint64_t>> newcomers(Time now);

  /// A number that stays the same only while the process does not run. Absent once it has gone.
  [[nodiscard]] std::optional<std::uint64_t> progress_of(std::uint64_t pid) const;

 private:
  struct Load {
    std::uint64_t tasks;
    std::uint64_t last_pid;
  };

  [[nodiscard]] std::optional<Load> read_load() const;
  [[nodiscard]] bool can_follow(const Load& load, Time now) const;
  Result<std::vector<std::uint64_t>> list_changed();
  [[nodiscard]] Result<std::vector<std::uint64_t>> list_all() const;

  std::filesystem::path procfs_;
  bool has_our_pids_;

  // With our pids.
  std::optional<Load> last_load_;
  /// A process gets its pid a moment before it can be found, so each pid is tried at two calls.
  std::uint64_t tried_twice_ = 0;
  Time called_at_;
  Time next_listing_;

  // With others.
  std::unordered_map<std::uint64_t, std::uint64_t> inodes_;  ///< by pid
  std::uint64_t listings_ = 0;
};

}  // namespace accelstat::host
