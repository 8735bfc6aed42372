#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>
#include "collectors/model/meter_spec.hpp"
#include "daemon/ledger/label_set.hpp"
#include "daemon/ledger/settings.hpp"

namespace accelstat {

/// The labels' values for work with no known owner, and for work past the series limit.
inline constexpr std::string_view kUnattributed = "unattributed";
inline constexpr std::string_view kOverflow = "overflow";

using SharedLabels = std::shared_ptr<const LabelSet>;
/// Each row's labels. It is shared from one snapshot to the next while no series comes or goes.
using RowList = std::shared_ptr<const std::vector<SharedLabels>>;

/// The family of one quantity at one level.
const Metric& metric_of(Level level, Quantity quantity);

struct Column {
  const Metric* metric;
  Quantity quantity;
  std::string_view key;  ///< its heading in a table, and its key in JSON
};

/// The series of one meter at one level.
struct Table {
  Level level;
  const Breakdown* breakdown;  ///< as a rule null
  SharedLabels scope;          ///< the device, engine and partition; one object for each meter
  std::vector<Column> columns;
  RowList labels{};
  std::vector<std::uint64_t> values{};
  /// What each value lacks, in units of 2^64. Empty as a rule.
  std::vector<std::uint64_t> wraps{};

  [[nodiscard]] std::size_t rows() const { return labels->size(); }
  [[nodiscard]] const LabelSet& labels_at(std::size_t row) const { return *(*labels)[row]; }
  [[nodiscard]] std::optional<std::size_t> column_of(Quantity quantity) const {
    const auto found = std::ranges::find(columns, quantity, &Column::quantity);
    if (found == columns.end()) return std::nullopt;
    return static_cast<std::size_t>(found - columns.begin());
  }
  [[nodiscard]] std::uint64_t at(std::size_t row, std::size_t column) const {
    return values[(row * columns.size()) + column];
  }
  [[nodiscard]] std::uint64_t wraps_at(std::size_t row, std::size_t column) const {
    return wraps.empty() ? 0 : wraps[(row * columns.size()) + column];
  }
  [[nodiscard]] __uint128_t whole_at(std::size_t row, std::size_t column) const {
    return (__uint128_t{wraps_at(row, column)} << 64U) | at(row, column);
  }
};

/// A ledger at one moment.
struct Totals {
  /// Those of one meter stand together.
  std::vector<Table> tables;
  RowList process_info = std::make_shared<std::vector<SharedLabels>>();
  /// Reports for which the series limit left no series at that level.
  Counts<Level, kLevels.size()> refusals;
};

}  // namespace accelstat
