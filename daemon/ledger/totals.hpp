#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "collectors/model/work.hpp"
#include "daemon/ledger/label_set.hpp"
#include "daemon/ledger/settings.hpp"

namespace accelstat {

using SharedLabels = std::shared_ptr<const LabelSet>;
/// Shared from one snapshot to the next while no series comes or goes.
using LabelList = std::shared_ptr<const std::vector<SharedLabels>>;

/// The totals of one meter at one level: a row for each label set, a column for each quantity.
struct TotalsTable {
  Level level;
  std::vector<Quantity> quantities;
  LabelList labels;
  std::vector<std::uint64_t> values;
  /// What each value lacks, in units of 2^64. Empty as a rule.
  std::vector<std::uint64_t> wraps{};

  [[nodiscard]] std::size_t rows() const { return labels->size(); }
  [[nodiscard]] const LabelSet& labels_at(std::size_t row) const { return *(*labels)[row]; }
  [[nodiscard]] std::optional<std::size_t> column_of(Quantity quantity) const {
    const auto found = std::ranges::find(quantities, quantity);
    if (found == quantities.end()) return std::nullopt;
    return static_cast<std::size_t>(found - quantities.begin());
  }
  [[nodiscard]] std::uint64_t at(std::size_t row, std::size_t column) const {
    return values[(row * quantities.size()) + column];
  }
  [[nodiscard]] std::uint64_t wraps_at(std::size_t row, std::size_t column) const {
    return wraps.empty() ? 0 : wraps[(row * quantities.size()) + column];
  }
  [[nodiscard]] __uint128_t whole_at(std::size_t row, std::size_t column) const {
    return (__uint128_t{wraps_at(row, column)} << 64U) | at(row, column);
  }
};

/// A ledger at one moment.
struct Totals {
  std::vector<TotalsTable> tables;
  /// Application ranges, as executions and busy seconds. Each range is in exactly one row.
  std::vector<TotalsTable> ranges;
  LabelList process_info = std::make_shared<std::vector<SharedLabels>>();
  /// Reports for which the series limit left no series at that level.
  Counts<Level, kLevels.size()> refusals;
};

}  // namespace accelstat
