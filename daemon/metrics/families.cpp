#include "daemon/metrics/families.hpp"

#include <prometheus/text_serializer.h>

#include <algorithm>

#include "base/text.hpp"

namespace accelstat::metrics {

void Families::add(const Metric& metric, std::initializer_list<std::string_view> labels,
                   double value) {
  auto family = std::ranges::find(families_, metric.name, &prometheus::MetricFamily::name);
  if (family == families_.end()) {
    using prometheus::MetricType;
    const auto type = metric.type == Type::counter ? MetricType::Counter : MetricType::Gauge;
    family = families_.insert(family, {metric.name, metric.help, type, {}});
  }
  prometheus::ClientMetric& sample = family->metric.emplace_back();
  sample.counter.value = value;
  sample.gauge.value = value;
  std::size_t index = 0;
  for (const std::string_view label : labels) {
    const std::string_view name = metric.labels.at(index++);
    if (!label.empty()) sample.label.push_back({std::string{name}, valid_utf8(label)});
  }
}

std::string Families::text() const { return prometheus::TextSerializer{}.Serialize(families_); }

}  // namespace accelstat::metrics
