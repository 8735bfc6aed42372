#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>
#include "collectors/model/device_info.hpp"
#include "common/base/clock.hpp"
#include "daemon/ledger/series_budget.hpp"
#include "daemon/ledger/workload_breakdown.hpp"

namespace accelstat {

class MeterSeries;

struct LiveWorkload {
  std::map<MeterSeries*, Series*> series;
  std::size_t processes = 0;
  std::size_t held = 0;  ///< by its live processes and threads, in Prometheus series
  /// The last work that had no process series; no end will be reported for its owner.
  std::optional<Time> last_loose_work;
};

/// What the meters of one ledger have in common.
struct LedgerState {
  std::string device;
  IdSpace id_space;
  SeriesSettings settings{};
  Time now{};
  SeriesBudget budget{};
  std::map<std::string, LiveWorkload> workloads{};  ///< by the text of their labels
  std::multimap<const Breakdown*, const SeriesTable*> breakdown_tables{};
  Counts<Level, kLevels.size()> refusals{};
  std::uint64_t processes_opened = 0;
  std::uint64_t threads_opened = 0;
};

/// The series of some quantities in one scope, at every level, and the owners that are live.
class MeterSeries {
 public:
  MeterSeries(LedgerState& state, LabelSet scope, const Breakdown* breakdown, Shape shape);

  [[nodiscard]] bool is_in(const LabelSet& scope, const Breakdown* breakdown) const;
  [[nodiscard]] bool has(Quantity quantity) const;
  [[nodiscard]] bool is_counter() const { return shape_.kind == Shape::Kind::counter; }
  [[nodiscard]] bool is_gauge() const { return shape_.kind == Shape::Kind::gauge; }
  void add_quantity(Quantity quantity);

  void add(const Owner& owner, const Work& work, LabelValues breakdown);
  /// Gauges that are not set again are gone at the next snapshot. Peaks begin a new poll.
  void unset();

  void end(const Owner& owner);
  /// Ends the threads that have done no work after `idle_since`.
  void end_idle_threads(Time idle_since);
  /// The same for threads and processes.
  void end_idle(Time idle_since);
  void end_unset();
  void close(Series& series, LiveWorkload* workload);
  /// Shows the totals of the workloads that have been warming up since then.
  void end_warmup(Time begun_by);

  SeriesTable& table(Level level) { return tables_.at(static_cast<std::size_t>(level)); }
  void snapshot(std::vector<Table>& tables);

  /// Who reports it; empty once that collector has gone.
  std::string collector;

 private:
  /// A series below a process: of a thread, of a breakdown's values, or of both.
  struct Child {
    Series* series;
    Time last_work;
  };
  /// The thread's id, if there is one, and the text of the breakdown's labels.
  using ChildKey = std::pair<std::optional<std::uint64_t>, std::string>;

  struct Process {
    Series* series = nullptr;
    /// Null under a breakdown, and for the unattributed process.
    Series* workload_series = nullptr;
    LiveWorkload* workload = nullptr;
    Time last_work{};
    std::map<ChildKey, Child> children{};
  };

  [[nodiscard]] Level finest_level() const {
    return std::min(shape_.finest, state_.settings.finest_level);
  }
  bool add_by_handle(const SeriesHandle& handle, const Work& work);
  void add_by_search(const Owner& owner, const Work& work);
  void add_to_workload(const Owner& owner, const Process* process, const Work& work);
  void add_below_workload(const Workload* workload, const Work& work, LabelValues values);
  void add_to_breakdown(const Owner& owner, const Work& work, LabelValues values);

  LiveWorkload* live_workload(const Workload* workload);
  Series& series_of(LiveWorkload* live, const Workload* workload);
  Process* process_of(const Owner& owner);
  Series* child_of(Process& process, const std::optional<Task>& thread, LabelValues values);
  Series& catch_all(Level level, std::string_view value);
  Series* open(Level level, LiveWorkload* workload, LabelSet labels);
  [[nodiscard]] bool is_within_share(Level level, const LiveWorkload* workload,
                                     std::size_t cost) const;
  Series& warm_up(Series& series) const;

  void end_children_if(Process& process, const auto& has_ended);
  void end_owners_if(const auto& has_ended);
  void close(const Process& process);
  Table empty_table(Level level);

  LedgerState& state_;
  const Breakdown* breakdown_;
  Shape shape_;
  std::array<SeriesTable, kLevels.size()> tables_{
      SeriesTable{Level::device}, SeriesTable{Level::workload}, SeriesTable{Level::process},
      SeriesTable{Level::thread}};
  Series& device_;
  std::unordered_map<std::uint64_t, Process> processes_;
  Process unattributed_;
  std::optional<WorkloadBreakdown> below_workloads_;
};

}  // namespace accelstat
