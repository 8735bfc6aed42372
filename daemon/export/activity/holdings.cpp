#include "daemon/export/activity/holdings.hpp"

#include <algorithm>
#include <set>

#include "daemon/export/activity/series.hpp"

namespace accelstat::activity {
bool sees_all_work(const DeviceSnapshot& device) {
  bool has_timer = false;
  for (const CollectorStatus& collector : device.collectors) {
    if (std::ranges::count(std::array{"cuda", "fdinfo", "kfd"}, collector.name) == 0) continue;
    if (collector.state != State::running) return false;
    has_timer = true;
  }
  return has_timer;
}

std::vector<Pool> memory_in(const DeviceSnapshot& device, std::size_t most) {
  const Totals& totals = device.totals;
  std::map<std::pair<std::string, std::string>, Pool> pools;
  const auto pool_of = [&](const LabelSet& labels) -> Pool& {
    const Pool empty{labels.value("memory"), labels.value("partition")};
    return pools.try_emplace({empty.partition, empty.name}, empty).first->second;
  };
  for_each_series(totals, Level::device, Quantity::memory_bytes,
                  [&](const auto& labels, auto bytes) { pool_of(labels).bytes["used"] = bytes; });
  for_each_series(
      totals, Level::device, Quantity::memory_capacity_bytes,
      [&](const auto& labels, auto bytes) { pool_of(labels).bytes["capacity"] = bytes; });

  auto peaks = values_of(totals, Level::process, Quantity::memory_peak_bytes);
  std::map<std::string, std::string> workloads;  // by pid
  for (const SharedLabels& info : *totals.process_info)
    workloads[info->value("process_id")] = workload_in(*info);
  for_each_series(
      totals, Level::process, Quantity::memory_bytes,
      [&](const LabelSet& labels, std::uint64_t bytes) {
        const std::string id = labels.value("process_id");
        pool_of(labels).parts.push_back({id, labels.value("process_name"), workloads[id], bytes,
                                         std::max(bytes, peaks[labels.text()])});
      });

  std::vector<Pool> list;
  for (auto& [key, pool] : pools) {
    std::ranges::sort(pool.parts, [](const Holder& one, const Holder& other) {
      return std::tie(other.bytes, one.id) < std::tie(one.bytes, other.id);
    });
    pool.more = growth(most, pool.parts.size());
    pool.parts.resize(pool.parts.size() - pool.more);
    list.push_back(std::move(pool));
  }
  return list;
}

std::vector<Allocation> allocations_between(const DeviceSnapshot& before,
                                            const DeviceSnapshot& after, std::size_t most) {
  std::map<std::pair<std::string, std::string>, Allocation> found;
  const auto key_of = [](const LabelSet& labels) {
    return std::pair{workload_in(labels), labels.value("partition")};
  };
  for_each_rate(before, after, Quantity::allocated_seconds, [&](const auto& labels, auto rate) {
    if (rate.value_or(0) == 0) return;
    const auto key = key_of(labels);
    Allocation& allocation =
        found.try_emplace(key, Allocation{key.first, key.second}).first->second;
    allocation.shares["allocated"] += *rate;
    allocation.shares["used"] = 0;
  });
  std::set<std::string> with_unowned_work;  // partitions
  for_each_rate(before, after, Quantity::usage_seconds, [&](const auto& labels, auto rate) {
    const std::string unit = labels.value("unit");
    if ((unit == kUnattributed || unit == kOverflow) && rate.value_or(1) > 0.01)
      with_unowned_work.insert(labels.value("partition"));
    const auto allocation = found.find(key_of(labels));
    if (allocation == found.end() || !allocation->second.shares.contains("used")) return;
    if (rate) {
      allocation->second.shares["used"] += *rate;
    } else {
      allocation->second.shares.erase("used");
    }
  });

  std::vector<Allocation> list;
  list.reserve(found.size());
  for (auto& [key, allocation] : found) {
    if (!sees_all_work(after) || with_unowned_work.contains(allocation.partition))
      std::erase_if(allocation.shares, [](const auto& share) { return share.second == 0; });
    list.push_back(std::move(allocation));
  }
  list.resize(std::min(list.size(), most));
  return list;
}

}  // namespace accelstat::activity
