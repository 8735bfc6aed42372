#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/clock.hpp"
#include "daemon/ledger/totals.hpp"

namespace accelstat {

class SeriesTable;

/// The part of a Series that every poll touches. A table keeps these side by side.
struct Cell {
  Work totals;
  /// Of a live thread: a number that no other has had, for a SeriesHandle to be checked by. Else 0.
  std::uint64_t life = 0;
};

/// The totals under one label set. To Prometheus this is one series for each quantity.
struct Series {
  [[nodiscard]] Cell& cell() const;
  void add(const Work& work);

  /// How often each total has passed 2^64, as a large GPU's estimated cycles do in ten days.
  std::unique_ptr<Work> wraps;
  /// While this is set, snapshots show 0.
  std::optional<Time> warming_since;

  SharedLabels labels;
  SeriesTable* table = nullptr;
  std::uint32_t place = 0;  ///< of its cell

  /// What it takes of the limit, in Prometheus series; 0 for those that stand outside it.
  std::size_t cost = 0;
  /// Set once its owner has ended: its place among the others that have, and when.
  std::optional<std::list<Series*>::iterator> ended;
  Time ended_at;

  /// Of a process: what accelstat_process_info says, and which of an id's owners is the newest.
  struct Info {
    SharedLabels labels;
    std::uint64_t id;
    std::uint64_t serial;
  };
  std::unique_ptr<Info> info;
};

/// The series of one meter at one level. Each keeps its address until it is erased.
class SeriesTable {
 public:
  explicit SeriesTable(Level level) : level_(level) {}

  [[nodiscard]] Level level() const { return level_; }

  Series* find(const LabelSet& labels);
  Series& insert(LabelSet labels);
  void erase(const Series& series);
  void note_wrap() { has_wraps_ = true; }

  /// Valid until the next insert().
  std::span<Cell> cells() { return cells_; }

  /// In the order of their labels, which also makes a scrape compress well.
  const std::vector<Series*>& all();
  /// The same object until a series comes or goes.
  const LabelList& labels();

  TotalsTable snapshot(const std::vector<Quantity>& quantities);

 private:
  Level level_;
  bool has_wraps_ = false;
  std::map<std::string_view, Series> by_labels_;  ///< each key is its series' own text
  std::vector<Cell> cells_;
  std::vector<std::uint32_t> free_places_;
  std::vector<Series*> all_;
  std::vector<std::uint32_t> places_;  ///< of all_
  LabelList labels_;                   ///< null while it and the two above are out of date
};

inline Cell& Series::cell() const { return table->cells()[place]; }

}  // namespace accelstat
