#pragma once

#include <vector>
#include "collectors/source.hpp"
#include "daemon/export/catalog.hpp"
#include "daemon/ledger/totals.hpp"

namespace accelstat::test {

/// Every metric that a collector can publish.
inline std::vector<Metric> catalog() {
  std::vector<Metric> all;
  for (const Level level : kLevels) {
    for (const QuantityInfo& info : kQuantities) {
      if (info.shape.has(level)) all.push_back(metric_of(level, info.quantity));
    }
  }
  for (const Source* source : all_sources()) {
    for (const Metric* metric : source->metrics) all.push_back(*metric);
  }
  for (const Metric* metric : metrics::kDaemonMetrics) all.push_back(*metric);
  return all;
}

}  // namespace accelstat::test
