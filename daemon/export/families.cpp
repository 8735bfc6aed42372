#include "daemon/export/families.hpp"

#include <prometheus/text_serializer.h>

#include <algorithm>

#include "common/base/text.hpp"

namespace accelstat::metrics {

void Families::add(const Metric& metric, std::initializer_list<std::string_view> labels,
                   double value) {
  prometheus::ClientMetric& sample = add_sample(metric, labels);
  sample.counter.value = value;
  sample.gauge.value = value;
}

void Families::add(const Histogram& histogram, std::string_view device, const Observations& seen) {
  auto& sample = add_sample(metric(histogram), {&device, 1}).histogram;
  sample.sample_sum = static_cast<double>(seen.nanoseconds) / 1e9;
  for (std::size_t i = 0; i < seen.counts.size(); ++i) {
    sample.sample_count += seen.counts[i];
    // The serializer adds the last bucket, of +Inf.
    if (i < histogram.bounds.size()) {
      sample.bucket.push_back({sample.sample_count, histogram.bounds[i]});
    }
  }
}

void Families::add(const Gauge& gauge, std::string_view device, const Reading& reading) {
  std::vector<std::string_view> labels{device};
  for (const std::string& label : reading.labels) labels.emplace_back(label);
  add_sample(metric(gauge), labels).gauge.value = reading.value;
}

prometheus::ClientMetric& Families::add_sample(const Metric& metric,
                                               std::span<const std::string_view> labels) {
  auto family = std::ranges::find(families_, metric.name, &prometheus::MetricFamily::name);
  if (family == families_.end()) {
    using prometheus::MetricType;
    constexpr std::array kTypes{MetricType::Counter, MetricType::Gauge, MetricType::Histogram};
    const MetricType type = kTypes.at(static_cast<std::size_t>(metric.type));
    family = families_.insert(family, {metric.name, metric.help, type, {}});
  }
  prometheus::ClientMetric& sample = family->metric.emplace_back();
  std::size_t index = 0;
  for (const std::string_view label : labels) {
    const std::string_view name = metric.labels.at(index++);
    if (!label.empty()) sample.label.push_back({std::string{name}, valid_utf8(label)});
  }
  return sample;
}

std::string Families::text() const { return prometheus::TextSerializer{}.Serialize(families_); }

}  // namespace accelstat::metrics
