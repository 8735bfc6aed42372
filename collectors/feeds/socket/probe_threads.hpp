#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "base/clock.hpp"
#include "collectors/feeds/proc/tasks.hpp"
#include "collectors/feeds/socket/probe_limits.hpp"

namespace accelstat::feeds {

/// The threads of one process, by the ids that it knows them by in its own pid namespace.
class ProbeThreads {
 public:
  /// Reading /proc is charged to the tenant's bytes.
  ProbeThreads(std::filesystem::path procfs, Who process, ProbeTenant& tenant);

  [[nodiscard]] const Who& process() const { return process_; }

  /// The process alone if the thread cannot be told. Absent if the tenant may have no more series.
  std::optional<Who> find(std::uint64_t id, Time now);

 private:
  struct Known {
    Who who;
    Time checked;
  };

  std::optional<HostTask> look_up(std::uint64_t id, Time now);
  void list_threads();
  void forget_ended(Time now);

  std::filesystem::path procfs_;
  Who process_;
  ProbeTenant& tenant_;
  bool is_nested_ = false;  ///< in a pid namespace below ours
  std::map<std::uint64_t, Known> known_;
  std::map<std::uint64_t, std::uint64_t> our_ids_;  ///< by the process's, if it is nested
  Time listed_at_;
  Time next_sweep_;
};

}  // namespace accelstat::feeds
