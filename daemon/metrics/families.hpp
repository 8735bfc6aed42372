#pragma once

#include <prometheus/metric_family.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/metrics/catalog.hpp"

namespace accelstat::metrics {

/// Gathers the few series that do not come from a ledger, for prometheus-cpp to write.
class Families {
 public:
  /// `labels` are the values of the metric's labels, in its order. Empty ones are left out.
  void add(const Metric& metric, std::initializer_list<std::string_view> labels, double value);

  [[nodiscard]] std::string text() const;

 private:
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace accelstat::metrics
