#include "daemon/devices/device_sink.hpp"

#include <algorithm>
#include <cmath>

#include "daemon/system/chart.hpp"

namespace accelstat {
namespace {

Sample& sample_in(std::vector<Sample>& samples, LabelValues labels, bool is_sorted) {
  const auto place = std::ranges::find_if(samples, [&](const Sample& each) {
    return is_sorted ? !std::ranges::lexicographical_compare(each.own_labels, labels,
                                                             std::less<std::string_view>{})
                     : std::ranges::equal(each.own_labels, labels);
  });
  if (place != samples.end() && std::ranges::equal(place->own_labels, labels)) return *place;
  return *samples.insert(place, {{labels.begin(), labels.end()}});
}

}  // namespace

Meter DeviceSink::meter(const MeterSpec& spec) { return {*this, open(target_.collector, spec)}; }

std::optional<Meter> DeviceSink::usage(const UsageSpec& spec) {
  usage_rank_ = spec.rank;
  if (device_.is_for_command || !device_.usage.admits(spec.rank)) return std::nullopt;
  const std::array measures{Measure{Quantity::usage_seconds, spec.method}};
  const MeterId meter = open(spec.rank == Rank::only ? target_.collector : kSharedMeter,
                             {spec.engine, measures, spec.partition});
  device_.energy.watch(meter, spec.partition);
  return Meter{*this, meter};
}

CollectorStatus DeviceSink::snapshot() const {
  CollectorStatus status = status_;
  for (auto& [metric, samples] : status.recorded) {
    for (Sample& sample : samples) {
      if (metric->warms_up && now() < sample.shown_from) sample.value = 0;
    }
  }
  if (usage_rank_ == Rank::only || usage_rank_ == device_.usage.in_use()) return status;
  std::erase_if(status.methods,
                [](const auto& entry) { return entry.first.second == Quantity::usage_seconds; });
  return status;
}

void DeviceSink::hold(MemoryPool pool, const host::IdentityPtr& who, std::uint64_t bytes,
                      Rank rank) {
  status_.methods[{"", Quantity::memory_bytes}] = Method::exact;
  device_.memory.hold(pool, who, bytes, rank);
}

void DeviceSink::set_used(MemoryPool pool, std::uint64_t bytes) {
  status_.methods[{"", Quantity::memory_bytes}] = Method::exact;
  device_.memory.set_used(pool, bytes);
}

void DeviceSink::add(const Amount& amount) {
  if (amount.is_counted) status_.methods[{"", Quantity::energy_joules}] = Method::exact;
  status_.methods[{"", Quantity::estimated_energy_joules}] = Method::estimated;
  device_.energy.add(amount);
}

MeterId DeviceSink::open(std::string_view owner, const MeterSpec& spec) {
  const auto meter = device_.ledger.open(owner, spec);
  if (!meter) {
    degraded(meter.error());
    return device_.ledger.open(target_.collector, {}).value();  // it takes no quantity
  }
  for (const Measure& measure : spec.measures) {
    if (spec.breakdown == nullptr)
      status_.methods[{std::string{spec.engine}, measure.quantity}] = measure.method;
  }
  return *meter;
}

std::vector<Sample>& DeviceSink::samples_of(const Metric& metric) {
  const auto found = std::ranges::find(status_.recorded, &metric, &RecordedMetric::metric);
  return (found != status_.recorded.end() ? *found
                                          : status_.recorded.emplace_back(RecordedMetric{&metric}))
      .samples;
}

void DeviceSink::record(const Metric& metric, LabelValues own_labels, double value) {
  std::vector<Sample>& samples = samples_of(metric);
  const std::size_t known = samples.size();
  Sample& sample = sample_in(samples, own_labels, metric.type == Metric::Type::counter);
  if (metric.warms_up && samples.size() > known && value > 0)
    sample.shown_from = now() + device_.warmup;
  if (metric.type != Metric::Type::histogram) {
    sample.value = metric.type == Metric::Type::gauge ? value : sample.value + value;
    return;
  }
  // In whole nanoseconds, so that the sum does not drift.
  sample.value = (std::round(sample.value * 1e9) + std::round(value * 1e9)) / 1e9;
  sample.counts.resize(metric.bounds.size() + 1);
  ++sample.counts.at(static_cast<std::size_t>(std::ranges::lower_bound(metric.bounds, value) -
                                              metric.bounds.begin()));
}

void DeviceSink::error(const Error& error) {
  ++status_.errors[error.reason];
  device_.supervisor.on_skipped_input(target_, error);
}

void DeviceSink::missing(std::string_view figures, const Error& error) {
  const auto [entry, is_first] = status_.missing.try_emplace(
      std::string{figures}, chart::with_remedy(error.message, error.remedy));
  if (!is_first || error.reason == Reason::unsupported) return;
  ++status_.errors[error.reason];
  warn(fmt::format("cannot measure {}: {}", figures, entry->second));
}

void DeviceSink::warn(const std::string& text) {
  // Bad input may give a new text each time.
  constexpr std::size_t kMostWarnings = 32;
  if (warnings_.size() < kMostWarnings && warnings_.insert(text).second)
    device_.supervisor.on_warning(target_, text);
}

}  // namespace accelstat
