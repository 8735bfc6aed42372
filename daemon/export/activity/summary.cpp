#include "daemon/export/activity/summary.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace accelstat::activity {
namespace {

double capacity_of(const DeviceSnapshot& snapshot, const std::string& engine) {
  for (const CollectorStatus& collector : snapshot.collectors) {
    for (const auto& [metric, samples] : collector.recorded) {
      for (const Sample& sample : samples) {
        if (metric == &kCapacity && sample.own_labels.at(0) == engine)
          return std::max(sample.value, 1.0);
      }
    }
  }
  return 1;
}

void add_use(Device& device, const DeviceSnapshot& snapshot) {
  std::map<std::string, Figure> by_engine;  // a partition's usage is weighted by its size
  for (const Engine& engine : device.engines) {
    const auto usage = engine.figures.find("usage");
    if (usage == engine.figures.end()) continue;
    Figure& sum = by_engine[engine.name];
    sum = {sum.value + (usage->second.value / capacity_of(snapshot, engine.name)),
           usage->second.is_exact};
  }
  for (const auto& [engine, figure] : by_engine) {
    Figure& busiest =
        device.summary.try_emplace(engine == "dpa" ? "threads" : "use", figure).first->second;
    if (figure.value > busiest.value) busiest = figure;
  }
  // A driver's samples do not end just when a poll does.
  if (device.summary.contains("use"))
    device.summary["use"].value = std::min(device.summary["use"].value, 1.0);
}

/// The card's own memory or, on a GPU that has none, the host's.
std::vector<const Pool*> main_pools(const Device& device) {
  const bool has_own = std::ranges::count(device.memory, "device", &Pool::name) > 0;
  std::vector<const Pool*> pools;
  for (const Pool& pool : device.memory) {
    if ((pool.name == "device") == has_own) pools.push_back(&pool);
  }
  return pools;
}

/// Returns false if the process is on no engine's list.
bool give_memory(Device& device, const Pool& pool, const Holder& holder) {
  for (Engine& engine : device.engines) {
    const auto process = std::ranges::find(engine.parts, holder.id, &Usage::id);
    if (engine.partition != pool.partition || process == engine.parts.end()) continue;
    process->figures["memory"] = {static_cast<double>(holder.bytes)};
    return true;
  }
  return false;
}

void add_memory(Device& device, const Pool& pool) {
  for (const auto& [name, bytes] : pool.bytes)
    device.summary[name == "used" ? "memory" : name].value += static_cast<double>(bytes);
  for (Engine& engine : device.engines) {
    if (!pool.partition.empty() && engine.partition == pool.partition &&
        pool.bytes.contains("used"))
      engine.figures["memory"] = {static_cast<double>(pool.bytes.at("used"))};
  }
  for (const Holder& holder : pool.parts) {
    if (!give_memory(device, pool, holder))
      device.waiting.push_back({holder.id,
                                holder.name,
                                holder.workload,
                                {{"memory", {static_cast<double>(holder.bytes)}}}});
  }
}

}  // namespace

void summarize(Device& device, const DeviceSnapshot& snapshot) {
  add_use(device, snapshot);
  for (const Pool* pool : main_pools(device)) add_memory(device, *pool);
  device.summary.insert(device.power.figures.begin(), device.power.figures.end());
}

std::string bytes_text(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f}{}", bytes, unit > 0 && bytes < 100 ? 1 : 0, kUnits.at(unit));
}

Node node_of(std::string name, Devices devices, std::vector<Notice> notices) {
  std::erase_if(devices, [&](Device& device) {
    if (is_accelerator(device.id)) return false;
    std::ranges::move(std::exchange(device.notices, {}), std::back_inserter(notices));
    device.model = "work whose GPU the kernel does not name";
    return std::ranges::all_of(device.engines,
                               [](const Engine& each) { return each.parts.empty(); });
  });
  return {std::move(name), std::move(devices), std::move(notices)};
}

}  // namespace accelstat::activity
