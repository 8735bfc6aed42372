#include "daemon/export/activity/monitor.hpp"

#include "daemon/export/activity/details.hpp"
#include "daemon/export/activity/holdings.hpp"

namespace accelstat::activity {
namespace {

constexpr Duration kShortestWindow = std::chrono::milliseconds{500};
/// Of a device's kernels, and of the workloads that draw its power.
constexpr std::size_t kMostDetails = 10;

Device outline(const DeviceView& view) {
  const DeviceInfo& info = view.snapshot->info;
  Device device{info.id, info.vendor, info.model, info.driver, info.simulated};
  device.uuid = info.uuid;
  device.index = info.index;
  device.is_present = !view.is_missing;
  if (view.is_missing) return device;
  for (const CollectorStatus& status : view.snapshot->collectors) {
    Collector collector{status.name,
                        std::string{name_of(view.state_of(status))},
                        {},
                        status.errors[Reason::denied],
                        status.missing};
    for (const auto& [measured, method] : status.methods) {
      collector.methods.emplace(info_of(measured.second).name, name_of(method));
    }
    device.collectors.push_back(std::move(collector));
  }
  return device;
}

}  // namespace

void Monitor::observe(std::span<const DeviceView> devices) {
  std::map<std::string, Window> windows;
  for (const DeviceView& view : devices) {
    const auto& latest = view.snapshot;
    if (latest->polled_at == Time{}) continue;
    Window& window = windows[latest->info.id] = windows_[latest->info.id];
    if (!window.end || latest->polled_at - window.end->polled_at >= kShortestWindow) {
      window = {window.end, latest};
    }
  }
  windows_ = std::move(windows);
}

Devices Monitor::describe(std::span<const DeviceView> devices, Bounds bounds) const {
  Devices described;
  for (const DeviceView& view : devices) {
    if (view.snapshot->collectors.empty() && !view.is_missing) continue;  // it was switched off
    Device& device = described.emplace_back(outline(view));
    if (view.is_missing || view.stalled) continue;
    device.memory = memory_in(*view.snapshot, bounds.processes);
    device.vitals = vitals_of(*view.snapshot);
    const auto window = windows_.find(device.id);
    if (window == windows_.end() || !window->second.begin) continue;
    const auto& [begin, end] = window->second;
    device.seconds = seconds_of(end->polled_at - begin->polled_at);
    device.engines = rates_between(*begin, *end, bounds);
    device.allocations = allocations_between(*begin, *end, bounds.processes);
    device.power = power_between(*begin, *end, std::min(bounds.processes, kMostDetails));
    device.kernels = kernels_between(*begin, *end, std::min(bounds.processes, kMostDetails));
  }
  return described;
}

}  // namespace accelstat::activity
