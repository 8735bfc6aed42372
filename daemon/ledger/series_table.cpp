#include "daemon/ledger/series_table.hpp"

namespace accelstat {

void Series::add(const Work& work) {
  Work& totals = cell().totals;
  totals += work;
  for (std::size_t at = 0; at < work.values.size(); ++at) {
    if (totals.values[at] >= work.values[at]) continue;
    if (!wraps) wraps = std::make_unique<Work>();
    ++wraps->values[at];
    table->note_wrap();
  }
}

Series* SeriesTable::find(const LabelSet& labels) {
  const auto found = by_labels_.find(labels.text());
  return found == by_labels_.end() ? nullptr : &found->second;
}

Series& SeriesTable::insert(LabelSet labels) {
  auto shared = std::make_shared<const LabelSet>(std::move(labels));
  Series& series = by_labels_[shared->text()];
  series.labels = std::move(shared);
  series.table = this;
  if (free_places_.empty()) {
    series.place = static_cast<std::uint32_t>(cells_.size());
    cells_.emplace_back();
  } else {
    series.place = free_places_.back();
    free_places_.pop_back();
  }
  labels_.reset();
  return series;
}

void SeriesTable::erase(const Series& series) {
  series.cell() = {};
  free_places_.push_back(series.place);
  by_labels_.erase(by_labels_.find(series.labels->text()));
  labels_.reset();
}

const LabelList& SeriesTable::labels() {
  if (labels_) return labels_;
  auto labels = std::make_shared<std::vector<SharedLabels>>();
  labels->reserve(by_labels_.size());
  all_.clear();
  places_.clear();
  for (auto& [text, series] : by_labels_) {
    labels->push_back(series.labels);
    all_.push_back(&series);
    places_.push_back(series.place);
  }
  labels_ = std::move(labels);
  return labels_;
}

const std::vector<Series*>& SeriesTable::all() {
  labels();
  return all_;
}

TotalsTable SeriesTable::snapshot(const std::vector<Quantity>& quantities) {
  TotalsTable table{level_, quantities, labels(), {}};
  table.values.resize(all_.size() * quantities.size());
  auto value = table.values.begin();
  for (std::size_t row = 0; row < places_.size(); ++row) {
    const bool is_warming = level_ == Level::workload && all_[row]->warming_since;
    const Work& totals = cells_[places_[row]].totals;
    for (const Quantity quantity : quantities) *value++ = is_warming ? 0 : totals[quantity];
  }
  for (std::size_t row = 0; has_wraps_ && row < all_.size(); ++row) {
    const Series& series = *all_[row];
    for (const Quantity quantity : quantities) {
      table.wraps.push_back(series.wraps && !series.warming_since ? (*series.wraps)[quantity] : 0);
    }
  }
  return table;
}

}  // namespace accelstat
