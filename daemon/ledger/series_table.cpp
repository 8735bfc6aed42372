#include "daemon/ledger/series_table.hpp"

namespace accelstat {

Series* SeriesTable::find(const LabelSet& labels) {
  const auto found = by_labels_.find(labels.text());
  return found == by_labels_.end() ? nullptr : &found->second;
}

Series& SeriesTable::insert(LabelSet labels) {
  auto shared = std::make_shared<const LabelSet>(std::move(labels));
  Series& series = by_labels_[shared->text()];
  series.labels = std::move(shared);
  series.table = this;
  labels_.reset();
  return series;
}

void SeriesTable::erase(const Series& series) {
  by_labels_.erase(by_labels_.find(series.labels->text()));
  labels_.reset();
}

const LabelList& SeriesTable::labels() {
  if (labels_) return labels_;
  auto labels = std::make_shared<std::vector<SharedLabels>>();
  labels->reserve(by_labels_.size());
  all_.clear();
  for (auto& [text, series] : by_labels_) {
    labels->push_back(series.labels);
    all_.push_back(&series);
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
  for (const Series* series : all_) {
    for (const Quantity quantity : quantities) {
      *value++ = series->warming_since ? 0 : series->totals[quantity];
    }
  }
  return table;
}

}  // namespace accelstat
