#include "daemon/export/activity/monitor.hpp"

#include "daemon/export/activity/details.hpp"
#include "daemon/export/activity/holdings.hpp"
#include "daemon/export/activity/summary.hpp"

namespace accelstat::activity {
namespace {

constexpr Duration kShortestWindow = std::chrono::milliseconds{500};
/// A server between two requests is not idle.
constexpr Duration kShortestIdleTime = std::chrono::seconds{5};
/// Of a device's kernels, and of the workloads that draw its power.
constexpr std::size_t kMostDetails = 10;

/// If so, a rate between the two would be of only a part of the time.
bool has_changed_state(const DeviceSnapshot& earlier, const DeviceSnapshot& latest) {
  return !std::ranges::equal(earlier.collectors, latest.collectors, {},
                             &CollectorStatus::changes_of_state,
                             &CollectorStatus::changes_of_state);
}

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
      window.begin = std::exchange(window.end, latest);
    }
    if (!window.lately || latest->polled_at - window.lately->polled_at >= kShortestIdleTime)
      window.long_ago = std::exchange(window.lately, latest);
  }
  windows_ = std::move(windows);
}

void Monitor::add_rates(Device& device, const DeviceSnapshot& latest, Bounds bounds) const {
  const auto window = windows_.find(device.id);
  if (window == windows_.end()) return;
  const auto& [begin, end, long_ago, lately] = window->second;
  if (!begin || has_changed_state(*begin, latest)) return;
  device.seconds = seconds_of(end->polled_at - begin->polled_at);
  device.engines = rates_between(*begin, *end, bounds);
  device.allocations = allocations_between(*begin, *end, bounds.processes);
  device.power = power_between(*begin, *end, std::min(bounds.processes, kMostDetails));
  device.kernels = kernels_between(*begin, *end, std::min(bounds.processes, kMostDetails));
  if (long_ago && !has_changed_state(*long_ago, latest))
    device.notices = idle_holders(device, *long_ago, latest);
}

Devices Monitor::describe(std::span<const DeviceView> devices, Bounds bounds,
                          const Holds& holds) const {
  Devices described;
  for (const DeviceView& view : devices) {
    if (view.snapshot->collectors.empty() && !view.is_missing) continue;  // it was switched off
    Device& device = described.emplace_back(outline(view));
    if (!view.is_missing && !view.stalled) {
      device.memory = memory_in(*view.snapshot, bounds.processes);
      device.vitals = vitals_of(*view.snapshot);
      add_rates(device, *view.snapshot, bounds);
      summarize(device, *view.snapshot);
    }
    const std::vector<Notice> troubles = troubles_of(view, device, holds);
    device.notices.insert(device.notices.begin(), troubles.begin(), troubles.end());
  }
  return described;
}

}  // namespace accelstat::activity
