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

void Families::add(const Metric& metric, const Target& target, const Sample& recorded) {
  std::vector<std::string_view> labels;
  auto own = recorded.own_labels.begin();
  for (const std::string_view name : words_of(metric.labels)) {
    if (name == "device" || name == "collector") {
      labels.emplace_back(name == "device" ? target.device : target.collector);
    } else if (own != recorded.own_labels.end()) {
      labels.emplace_back(*own++);
    }
  }
  prometheus::ClientMetric& sample = add_sample(metric, labels);
  sample.counter.value = sample.gauge.value = sample.histogram.sample_sum = recorded.value;
  for (std::size_t at = 0; at < recorded.counts.size(); ++at) {
    sample.histogram.sample_count += recorded.counts[at];
    // The serializer adds the last bucket, of +Inf.
    if (at < metric.bounds.size())
      sample.histogram.bucket.push_back({sample.histogram.sample_count, metric.bounds[at]});
  }
}

prometheus::ClientMetric& Families::add_sample(const Metric& metric,
                                               std::span<const std::string_view> labels) {
  auto family = std::ranges::find(families_, metric.name, &prometheus::MetricFamily::name);
  if (family == families_.end()) {
    using prometheus::MetricType;
    constexpr std::array kTypes{MetricType::Counter, MetricType::Gauge, MetricType::Histogram};
    const MetricType type = kTypes.at(static_cast<std::size_t>(metric.type));
    family =
        families_.insert(family, {std::string{metric.name}, std::string{metric.help}, type, {}});
  }
  prometheus::ClientMetric& sample = family->metric.emplace_back();
  std::string_view names = metric.labels;
  for (const std::string_view label : labels) {
    const std::string_view name = take_until(names, ' ');
    if (!label.empty()) sample.label.push_back({std::string{name}, valid_utf8(label)});
  }
  return sample;
}

std::string Families::text() const { return prometheus::TextSerializer{}.Serialize(families_); }

}  // namespace accelstat::metrics
