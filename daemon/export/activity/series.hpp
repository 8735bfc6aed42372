#pragma once

#include <map>
#include <optional>
#include <string>

#include "daemon/devices/snapshot.hpp"

namespace accelstat::activity {

/// Calls `visit(labels, value)` for each series of one quantity at one level.
void for_each_series(const Totals& totals, Level level, Quantity quantity, const auto& visit,
                     const Breakdown* breakdown = nullptr) {
  for (const Table& table : totals.tables) {
    const auto column = table.column_of(quantity);
    if (table.level != level || table.breakdown != breakdown || !column) continue;
    for (std::size_t row = 0; row < table.rows(); ++row)
      visit(table.labels_at(row), table.at(row, *column));
  }
}

inline std::map<std::string, std::uint64_t> values_of(const Totals& totals, Level level,
                                                      Quantity quantity,
                                                      const Breakdown* breakdown = nullptr) {
  std::map<std::string, std::uint64_t> values;
  const auto keep = [&](const LabelSet& labels, std::uint64_t value) {
    values[labels.text()] = value;
  };
  for_each_series(totals, level, quantity, keep, breakdown);
  return values;
}

/// Calls `visit(labels, units a second)` for each workload's series. One that shows 0 may be
/// warming up, so its first rise is no rate.
void for_each_rate(const DeviceSnapshot& before, const DeviceSnapshot& after, Quantity quantity,
                   const auto& visit, const Breakdown* breakdown = nullptr) {
  auto earlier = values_of(before.totals, Level::workload, quantity, breakdown);
  const double divisor = seconds_of(after.polled_at - before.polled_at) *
                         static_cast<double>(info_of(quantity).scale());
  const auto compare = [&](const LabelSet& labels, std::uint64_t value) {
    const std::uint64_t old = earlier[labels.text()];
    visit(labels, old > 0 ? std::optional{static_cast<double>(growth(old, value)) / divisor}
                          : std::nullopt);
  };
  for_each_series(after.totals, Level::workload, quantity, compare, breakdown);
}

}  // namespace accelstat::activity
