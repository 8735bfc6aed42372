#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/collector.hpp"
#include "common/base/clock.hpp"
#include "daemon/ledger/series_budget.hpp"
#include "daemon/ledger/settings.hpp"
#include "daemon/ledger/totals.hpp"

namespace accelstat {

/// One device's totals at four levels. Each report of work goes to the device, to exactly one
/// workload series and one process series, and to a thread where one is known and has room.
class Ledger {
 public:
  Ledger(std::string device, IdSpace id_space, const SeriesSettings& settings);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  void configure(const SeriesSettings& settings);

  /// Sets the time of the calls that follow, and ends and reveals what is due by then.
  void advance(Time now);

  /// Asking again for any of an engine's quantities gives the same meter, so that no quantity is
  /// ever published twice.
  Meter meter(std::string_view engine, std::span<const Measure> measures);

  void add(Meter meter, const Owner& owner, const Work& work);
  /// To a series of the thread and the tag; if there is no room, to one of the process alone.
  Meter add_ranges(const Owner& owner, const Ranges& ranges);
  /// See Sink::end().
  void end(const Owner& owner);
  /// Ends every owner, for a meter whose collector has gone.
  void end_all(Meter meter);
  /// Shows every total now, for a snapshot that is to be the last.
  void end_warmup();

  Totals snapshot();

 private:
  struct Thread;
  struct Process;
  struct Book;

  /// A workload that is live.
  struct Tenant {
    std::map<const Book*, Series*> series;
    std::size_t processes = 0;
    std::size_t held = 0;  ///< by its live processes and threads, in Prometheus series
    /// The last work that had no process series; no end will be reported for its owner.
    std::optional<Time> last_loose_work;
  };

  void add_quantity(Book& book, Quantity quantity);
  void add_by_search(Book& book, const Owner& owner, const Work& work);
  Tenant* tenant_of(const Workload* workload);
  Series& workload_series(Book& book, Tenant* tenant, const Workload* workload);
  Series& catch_all(Book& book, Level level, std::string_view value);
  Series* open(Book& book, Level level, Tenant* tenant, LabelSet labels);
  Series& warm_up(Series& series) const;
  Process* process_of(Book& book, const Owner& owner);
  Thread* thread_of(Book& book, Process& process, const Task& task);
  Thread* tag_of(Book& book, Process& process, const std::optional<Task>& thread,
                 const Ranges& ranges);
  [[nodiscard]] std::vector<TotalsTable> snapshot_ranges(Book& book) const;

  void close(Series& series, Tenant* tenant);
  void close(const Process& process);
  void end_idle_threads(Book& book, Time idle_since);
  void end_idle(Book& book, Time idle_since);
  void end_idle_tenants();
  void update_process_info();

  std::string device_;
  IdSpace id_space_;
  SeriesSettings settings_;
  Time now_;

  std::vector<std::unique_ptr<Book>> books_;  ///< by Meter
  std::map<std::string, Tenant> tenants_;     ///< by the text of their labels
  SeriesBudget budget_;
  Counts<Level, kLevels.size()> refusals_;

  std::uint64_t processes_opened_ = 0;
  std::uint64_t threads_opened_ = 0;
  LabelList process_info_;
  std::vector<LabelList> process_info_basis_;
};

}  // namespace accelstat
