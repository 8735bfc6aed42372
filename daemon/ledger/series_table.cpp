#include "daemon/ledger/series_table.hpp"
#include <algorithm>
#include <iterator>

namespace accelstat {

void Series::add(const Work& work) {
  is_reported = true;
  auto total = table->totals_at(place).begin();
  for (const Quantity quantity : table->quantities_) {
    const std::uint64_t sum = *total++ += work[quantity];
    if (sum >= work[quantity]) continue;
    if (!wraps) wraps = std::make_unique<Work>();
    ++(*wraps)[quantity];
    table->has_wraps_ = true;
  }
}

void SeriesTable::add_quantity(Quantity quantity) {
  std::vector<std::uint64_t> wider;
  for (std::size_t at = 0; at < cells_.size(); ++at) {
    wider.push_back(cells_[at]);
    if ((at + 1) % stride() == 0) wider.push_back(0);
  }
  cells_ = std::move(wider);
  quantities_.push_back(quantity);
}

void SeriesTable::reset() {
  std::ranges::fill(cells_, 0);
  for (Series* series : all()) {
    series->is_reported = false;
    series->wraps.reset();
  }
}

void SeriesTable::keep_peaks() {
  peaks_.resize(cells_.size());
  for (std::size_t at = 0; at < cells_.size(); ++at) peaks_[at] = std::max(peaks_[at], cells_[at]);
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
    series.place = static_cast<std::uint32_t>(cells_.size() / stride());
    cells_.resize(cells_.size() + stride());
  } else {
    series.place = free_places_.back();
    free_places_.pop_back();
  }
  labels_.reset();
  return series;
}

void SeriesTable::erase(const Series& series) {
  std::ranges::fill(totals_at(series.place), 0);
  if (const std::size_t first = series.place * stride(); first < peaks_.size())
    std::ranges::fill(std::span{peaks_}.subspan(first, stride()), 0);
  free_places_.push_back(series.place);
  by_labels_.erase(by_labels_.find(series.labels->text()));
  labels_.reset();
}

const RowList& SeriesTable::labels() {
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

void SeriesTable::copy_all_to(Table& table) {
  table.labels = labels();
  table.values.resize(all_.size() * quantities_.size());
  auto value = table.values.begin();
  for (std::size_t row = 0; row < places_.size(); ++row) {
    const bool is_warming = level_ == Level::workload && all_[row]->warming_since;
    for (const std::uint64_t total : totals_at(places_[row])) *value++ = is_warming ? 0 : total;
  }
  for (std::size_t row = 0; has_wraps_ && row < all_.size(); ++row)
    copy_wraps_to(table, *all_[row]);
  if (!peaks_.empty()) copy_peaks_to(table);
}

void SeriesTable::copy_peaks_to(Table& table) const {
  auto value = table.values.begin();
  for (const std::uint32_t place : places_) {
    for (std::size_t at = (place * stride()) + 1; at < (place + 1) * stride(); ++at, ++value) {
      if (at < peaks_.size()) *value = std::max(*value, peaks_[at]);
    }
  }
}

void SeriesTable::copy_reported_to(Table& table) {
  auto rows = std::make_shared<std::vector<SharedLabels>>();
  for (const Series* series : all()) {
    if (!series->is_reported) continue;
    rows->push_back(series->labels);
    std::ranges::copy(totals_at(series->place), std::back_inserter(table.values));
    copy_wraps_to(table, *series);
  }
  table.labels = std::move(rows);
}

void SeriesTable::copy_wraps_to(Table& table, const Series& series) const {
  for (const Quantity quantity : quantities_) {
    table.wraps.push_back(series.wraps && !series.warming_since ? (*series.wraps)[quantity] : 0);
  }
}

}  // namespace accelstat
