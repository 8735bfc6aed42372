#pragma once

#include <prometheus/metric_family.h>

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/devices/snapshot.hpp"
#include "daemon/export/catalog.hpp"

namespace accelstat::metrics {

/// Gathers the few series that do not come from a ledger, for prometheus-cpp to write.
class Families {
 public:
  /// `labels` are the values of the metric's labels, in its order. Empty ones are left out.
  void add(const Metric& metric, std::initializer_list<std::string_view> labels, double value);
  void add(const Metric& metric, const Target& target, const Sample& recorded);

  [[nodiscard]] std::string text() const;

 private:
  prometheus::ClientMetric& add_sample(const Metric& metric,
                                       std::span<const std::string_view> labels);

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace accelstat::metrics
