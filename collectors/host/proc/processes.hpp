#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include "collectors/host/proc/pod_names.hpp"
#include "collectors/host/proc/proc.hpp"
#include "collectors/host/proc/shares.hpp"
#include "collectors/host/proc/tasks.hpp"
#include "common/base/clock.hpp"

namespace accelstat::host {

/// It borrows from `identity`.
Owner owner_of(const Identity& identity);

/// The host's processes and threads on one device. All its collectors report through this, so that
/// a task has one name and one workload, ends once, and never inherits from an id's last owner.
class Processes {
 public:
  explicit Processes(std::function<void(const Owner&)> on_end) : on_end_(std::move(on_end)) {}

  // For collectors.

  /// The process that has a pid of /proc now.
  std::optional<HostTask> find_live(std::uint64_t pid);
  /// The same as of this poll's start, which spares a read for one that has just been swept.
  std::optional<HostTask> find_at_poll(std::uint64_t pid);
  /// It keeps the name and workload that it has now, so ask only once it has done work. Null if it
  /// has gone.
  IdentityPtr identify(const HostTask& process);
  /// Whose a pid from a driver is: one that has just ended is still known. Null if /proc is a
  /// container's.
  IdentityPtr find(std::uint64_t pid);
  /// Whose a pid is that a driver lists as live. It is cheap at every poll, as it goes by the last
  /// sweep. Null if it has gone. Its name and workload are looked up again at its first work.
  IdentityPtr find_holder(std::uint64_t pid);
  /// Of a pid that has been an owner since the last sweep; else null.
  [[nodiscard]] IdentityPtr known(std::uint64_t pid) const;
  /// Whether it has been an owner, and was live at the last sweep.
  [[nodiscard]] bool is_live(const IdentityPtr& who) const;
  /// Valid until the next call, and while `who` is.
  Owner owner(const IdentityPtr& who);

  /// Each process's time on the render and compute engines in this poll, in nanoseconds.
  Shares& busy() { return busy_; }
  /// The pids that submit their work past the kernel, so that the driver has no times for them.
  std::set<std::uint64_t>& direct_submitters() { return direct_submitters_; }

  // For the device.

  void look_in(std::shared_ptr<Proc> proc);
  /// Ends those that have exited. It looks at most once a second.
  void sweep(Time now);
  void end_poll() {
    busy_ = {};
    has_just_swept_ = false;
  }

 private:
  struct Exits {
    bool of_process = false;
    std::vector<std::uint64_t> of_threads{};
  };
  struct Process {
    IdentityPtr who;    ///< without a thread
    Workload workload;  ///< with its names
    std::map<std::uint64_t, HostTask> threads{};
    bool has_only_held = false;  ///< it is known from its memory, and has not worked yet
    int looks_for_name = 0;
    std::future<Exits> exits{};  ///< valid while a look is overdue
  };

  static Exits find_exits(const std::filesystem::path& procfs, const HostTask& process,
                          const std::map<std::uint64_t, HostTask>& threads);
  /// Null if no process has that pid.
  IdentityPtr look_up(std::uint64_t pid);
  Process& entry_for(const IdentityPtr& who);
  Workload name(const Workload& workload);
  void look_for_exits();
  /// Ends the threads that have exited. Returns false if the process has.
  bool follow(Process& process);
  void rename(Process& process);

  std::function<void(const Owner&)> on_end_;
  std::shared_ptr<Proc> proc_;
  std::optional<PodNames> pod_names_;
  std::map<std::uint64_t, Process> processes_;
  std::map<std::uint64_t, std::pair<IdentityPtr, Time>> ended_;  ///< lately, and when
  /// Threads of no known process cannot be looked up, so they end when idle. By id: the last work.
  std::map<std::uint64_t, Time> strays_;
  Shares busy_;
  std::set<std::uint64_t> direct_submitters_;
  Time now_;
  Time next_sweep_;
  bool has_just_swept_ = false;
};

}  // namespace accelstat::host
