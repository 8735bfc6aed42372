#include "daemon/export/activity/details.hpp"

#include "collectors/kernels.hpp"
#include "collectors/vitals.hpp"
#include "daemon/export/activity/series.hpp"

namespace accelstat::activity {
namespace {

/// By workload and name.
using Usages = std::map<std::pair<std::string, std::string>, Usage>;

void add_figure(Usages& usages, const LabelSet& labels, const std::string& figure, Figure more) {
  if (more.value == 0) return;
  const Usage empty{.name = labels.value("kernel"), .workload = workload_in(labels)};
  Figure& sum =
      usages.try_emplace({empty.workload, empty.name}, empty).first->second.figures[figure];
  sum = {sum.value + more.value, more.is_exact, more.is_self_reported};
}

std::vector<Usage> largest(const Usages& usages, const std::string& figure, std::size_t most) {
  std::vector<Usage> list;
  list.reserve(usages.size());
  for (const auto& [key, usage] : usages) list.push_back(usage);
  std::ranges::sort(
      list, [&](const Usage& one, const Usage& other) { return is_busier(one, other, figure); });
  list.resize(std::min(list.size(), most));
  return list;
}

}  // namespace

std::map<std::string, double> vitals_of(const DeviceSnapshot& device) {
  std::map<std::string, double> found;
  const auto take = [&](const Metric* metric, const Sample& sample) {
    if (metric == &vitals::kTemperature) {
      double& hottest = found.try_emplace("celsius", sample.value).first->second;
      hottest = std::max(hottest, sample.value);
    }
    if (metric == &vitals::kClock) found["hertz"] = sample.value;
    if (metric == &vitals::kThrottled)
      found["throttled_by_" + sample.own_labels.at(0)] = sample.value;
    if (metric == &vitals::kFaults) found[sample.own_labels.at(0)] += sample.value;
  };
  for (const CollectorStatus& collector : device.collectors) {
    for (const auto& [metric, samples] : collector.recorded) {
      for (const Sample& sample : samples) take(metric, sample);
    }
  }
  return found;
}

Power power_between(const DeviceSnapshot& before, const DeviceSnapshot& after, std::size_t most) {
  constexpr Quantity kEnergy = Quantity::estimated_energy_joules;
  const auto joules_at = [&](const DeviceSnapshot& device) {
    double sum = 0;
    for (const auto& [labels, value] : values_of(device.totals, Level::device, kEnergy))
      sum += static_cast<double>(value) / static_cast<double>(info_of(kEnergy).scale());
    return sum;
  };
  Power power;
  // Energy may come for several polls at once, as when an idle GPU is left to rest.
  const double seconds = seconds_of(after.energy_until - before.energy_until);
  if (before.energy_until == Time{} || seconds <= 0) return power;
  const double scale = seconds_of(after.polled_at - before.polled_at) / seconds;
  power.figures["watts"] = {(joules_at(after) - joules_at(before)) / seconds, false};
  Usages usages;
  for_each_rate(before, after, kEnergy, [&](const LabelSet& labels, auto watts) {
    if (!workload_in(labels).empty())
      add_figure(usages, labels, "watts", {watts.value_or(0) * scale, false});
  });
  power.parts = largest(usages, "watts", most);
  power.more = usages.size() - power.parts.size();
  return power;
}

std::vector<Usage> kernels_between(const DeviceSnapshot& before, const DeviceSnapshot& after,
                                   std::size_t most) {
  Usages usages;
  for (const auto& each :
       {std::pair{"busy", Quantity::busy_seconds}, {"executions", Quantity::executions}}) {
    const auto add = [&](const LabelSet& labels, auto rate) {
      add_figure(usages, labels, each.first, {rate.value_or(0), true, true});
    };
    for_each_rate(before, after, each.second, add, &kernels::kByName);
  }
  return largest(usages, "busy", most);
}

}  // namespace accelstat::activity
