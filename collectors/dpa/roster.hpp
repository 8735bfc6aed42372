#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/dpa/event_log.hpp"
#include "collectors/dpa/options.hpp"
#include "collectors/model/ticks.hpp"

namespace accelstat::dpa {

/// Who started a process's counters. Recordings hold these numbers.
enum class Arming : std::uint8_t {
  none,
  ours,
  adopted,  ///< they were running, and are of the type that we read
  foreign,  ///< they are running, but of the other type
  gone,     ///< it has ended since the card listed it
};

struct Process {
  std::uint32_t id;
  std::string name;
  const Workload* workload = nullptr;
  Arming arming = Arming::none;
  /// The card would not say whether its counters run, so `arming` rests on our own calls.
  bool is_unconfirmed = false;
  /// Its series have been made, which waits until its zeros mean "idle" and not "not counted".
  bool announced = false;
  /// Its counters must be stopped and started again, to see all that it does.
  bool needs_rearm = false;
  /// Arming all processes at once disturbs the others, so it is tried for this one only once.
  bool tried_with_all = false;
  bool is_full = false;
  bool was_full = false;             ///< at the poll before
  std::optional<EventLog> events{};  ///< empty until the tracer's buffer has had its first look

  [[nodiscard]] bool is_counted() const {
    return arming == Arming::ours || arming == Arming::adopted;
  }
  [[nodiscard]] Owner owner() const { return {Task{id, name}, {}, workload}; }
};

struct Thread {
  Process* process;
  Cumulative last;  ///< with the ids of both
  TickConverter time{};
  SeriesHandle handle{};
  Name name{};
  std::uint8_t name_length = 0;
  bool announced = false;
  bool needs_baseline = false;

  [[nodiscard]] Owner owner() {
    return {Task{process->id, process->name}, Task{last.thread, {name.data(), name_length}},
            process->workload, &handle};
  }
};

/// The processes and threads that are on a card and are wanted. The card reuses ids and tells of no
/// ends: an owner has ended when it is no longer listed, or is listed under another name.
class Roster {
 public:
  Roster(const Counting& counting, Workloads workloads);

  /// Whether update() with these threads would end or begin none.
  [[nodiscard]] bool has_same_threads(std::span<const ThreadInfo> listed) const;
  void update(Sink& sink, std::span<const ProcessInfo> processes,
              std::span<const ThreadInfo> threads);

  /// Processes whose workload changes move to it at the next update().
  void set_workloads(Workloads workloads) { next_workloads_ = std::move(workloads); }

  std::map<std::uint32_t, Process>& processes() { return processes_; }
  /// In the order in which the card lists them.
  std::span<Thread> threads() { return threads_; }
  /// Null if there is none.
  Thread* find(std::uint32_t process, std::uint32_t thread);

 private:
  /// Returns the processes that have ended, which threads may still point to.
  std::map<std::uint32_t, Process> update_processes(Sink& sink,
                                                    std::span<const ProcessInfo> listed);
  void update_threads(Sink& sink, std::span<const ThreadInfo> listed);
  void apply_workloads(Sink& sink);
  [[nodiscard]] const Workload* workload_of(std::string_view name) const;

  Counting counting_;
  Workloads workloads_;
  std::optional<Workloads> next_workloads_;
  std::map<std::uint32_t, Process> processes_;
  std::vector<Thread> threads_;
  std::unordered_map<std::uint64_t, std::size_t> places_;  ///< in threads_, by both ids
  /// The card's last lists. Most polls find them unchanged, and have nothing to do.
  std::vector<ProcessInfo> listed_processes_;
  std::vector<ThreadInfo> listed_threads_;
};

}  // namespace accelstat::dpa
