#pragma once

#include <cstddef>
#include <list>

#include "common/base/clock.hpp"
#include "daemon/ledger/series_table.hpp"
#include "daemon/ledger/settings.hpp"

namespace accelstat {

/// Decides which series of a device exist: it admits new ones under the limit, lets ended ones
/// linger, and drops them when their time is up or their room is needed. It never drops a live one.
///
/// A tenth of the limit is reserved for workloads, and threads leave another tenth to processes.
class SeriesBudget {
 public:
  void set_limit(std::size_t limit) { limit_ = limit; }

  /// The series with these labels: one that lingers, or a new one if there is room. Else null.
  Series* open(SeriesTable& table, LabelSet labels, std::size_t cost);
  /// The series' owner has ended.
  void close(Series& series, Time now);
  /// The same, with no linger.
  void drop(const Series& series);
  /// Each series of the table has one more quantity from now on.
  void widen(SeriesTable& table);
  /// Drops what must go. No counter goes at any other time, so call it just before each snapshot: a
  /// series that is dropped is then absent from one before it can be born again, and never seems to
  /// fall.
  void sweep(Time now, Duration linger);

  /// How many live process and thread series one workload may have after adding one at `level`.
  [[nodiscard]] std::size_t workload_share(Level level) const { return room_for(level) / 2; }

 private:
  struct Account {
    std::size_t held = 0;  ///< by live and ended series
    std::size_t live = 0;
    std::list<Series*> ended;  ///< the oldest first
  };

  Account& account_of(Level level) { return level == Level::workload ? workloads_ : tasks_; }
  [[nodiscard]] std::size_t reserve() const { return limit_ / 10; }
  /// The most that live processes and threads may hold after one is added at `level`.
  [[nodiscard]] std::size_t room_for(Level level) const;
  [[nodiscard]] bool admits(Level level, std::size_t cost) const;
  void make_room();
  static void drop_oldest(Account& account);

  std::size_t limit_ = 0;
  Account workloads_;
  Account tasks_;  ///< processes and threads
};

}  // namespace accelstat
