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

/// One row of a table. To Prometheus this is one series for each quantity.
struct Series {
  void add(const Work& work);

  /// How often each total has passed 2^64, as a large GPU's estimated cycles do in ten days.
  std::unique_ptr<Work> wraps;
  /// While this is set, snapshots show 0.
  std::optional<Time> warming_since;

  SharedLabels labels;
  SeriesTable* table = nullptr;
  std::uint32_t place = 0;  ///< of its cells
  bool is_reported = false;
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

/// The series of one meter at one level. Each keeps its address until it is erased. What every poll
/// touches is kept apart, in one array of cells: a row's life, and then its totals.
class SeriesTable {
 public:
  explicit SeriesTable(Level level) : level_(level) {}

  [[nodiscard]] Level level() const { return level_; }
  [[nodiscard]] std::size_t size() const { return by_labels_.size(); }
  [[nodiscard]] const std::vector<Quantity>& quantities() const { return quantities_; }
  void add_quantity(Quantity quantity);

  Series* find(const LabelSet& labels);
  Series& insert(LabelSet labels);
  void erase(const Series& series);

  /// Of a live thread: a number that no other has had, to check a SeriesHandle by. Else 0.
  std::uint64_t& life_at(std::uint32_t place) { return cells_[place * stride()]; }
  [[nodiscard]] bool has_life(std::uint32_t place, std::uint64_t life) const {
    return place * stride() < cells_.size() && cells_[place * stride()] == life;
  }
  /// Only for a total that cannot wrap.
  void add_at(std::uint32_t place, const Work& work) {
    std::uint64_t* total = totals_at(place).data();
    for (const Quantity quantity : quantities_) *total++ += work[quantity];
  }
  /// Sets every row to 0, and to not reported.
  void reset();
  /// From now on, copy_all_to() shows no less than each row has now.
  void keep_peaks();

  /// In the order of their labels, which also makes a scrape compress well.
  const std::vector<Series*>& all();
  /// The same object until a series comes or goes.
  const RowList& labels();
  void copy_all_to(Table& table);
  void copy_reported_to(Table& table);

 private:
  friend Series;

  [[nodiscard]] std::size_t stride() const { return 1 + quantities_.size(); }
  std::span<std::uint64_t> totals_at(std::uint32_t place) {
    return std::span{cells_}.subspan((place * stride()) + 1, quantities_.size());
  }
  void copy_peaks_to(Table& table) const;
  void copy_wraps_to(Table& table, const Series& series) const;

  Level level_;
  bool has_wraps_ = false;
  std::vector<Quantity> quantities_;
  std::map<std::string_view, Series> by_labels_;  ///< each key is its series' own text
  std::vector<std::uint64_t> cells_;
  std::vector<std::uint64_t> peaks_;  ///< of the cells; empty as a rule
  std::vector<std::uint32_t> free_places_;
  std::vector<Series*> all_;
  std::vector<std::uint32_t> places_;  ///< of all_
  RowList labels_;                     ///< null while it and the two above are out of date
};

}  // namespace accelstat
