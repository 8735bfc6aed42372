#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "collectors/host/probe_server/probe_limits.hpp"
#include "collectors/host/proc/proc.hpp"
#include "common/base/clock.hpp"

namespace accelstat::host {

/// The threads of one process, by the ids that it knows them by in its own pid namespace.
class ProbeThreads {
 public:
  /// Reading /proc is charged to the tenant's bytes.
  ProbeThreads(Proc& proc, IdentityPtr process, ProbeTenant& tenant);

  [[nodiscard]] const IdentityPtr& process() const { return process_; }

  /// The process alone if the thread cannot be told. Absent if the tenant may have no more series.
  std::optional<IdentityPtr> find(std::uint64_t id, Time now);

 private:
  struct Known {
    IdentityPtr who;
    Time checked;
  };

  std::optional<HostTask> look_up(std::uint64_t id, Time now);
  [[nodiscard]] std::optional<HostTask> thread_of(std::uint64_t our_id) const;
  [[nodiscard]] std::vector<std::uint64_t> ids_of(std::uint64_t our_id) const;
  void list_threads();
  void forget_ended(Time now);

  Proc& proc_;
  IdentityPtr process_;
  ProbeTenant& tenant_;
  bool is_nested_ = false;  ///< in a pid namespace below ours
  std::map<std::uint64_t, Known> known_;
  std::map<std::uint64_t, std::uint64_t> our_ids_;  ///< by the process's, if it is nested
  Time listed_at_;
  Time next_sweep_;
};

}  // namespace accelstat::host
