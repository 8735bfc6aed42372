#include "daemon/export/page.hpp"

#include "daemon/export/families.hpp"
#include "daemon/export/own_usage.hpp"
#include "daemon/export/totals_text.hpp"
#include "daemon/system/version.hpp"

namespace accelstat::metrics {
namespace {

double number(std::uint64_t count) { return static_cast<double>(count); }

void add_findings(Families& families, const std::string& device, const CollectorStatus& collector) {
  for (const auto& [what, method] : collector.methods) {
    families.add(kMeasurementInfo,
                 {device, what.first, info_of(what.second).name, collector.name, name_of(method)},
                 1);
  }
  for (const auto& [metric, samples] : collector.recorded) {
    for (const Sample& sample : samples) families.add(*metric, {device, collector.name}, sample);
  }
  for (std::size_t reason = 0; reason < kReasonNames.size(); ++reason) {
    families.add(kCollectorErrors, {device, collector.name, kReasonNames.at(reason)},
                 number(collector.errors.values.at(reason)));
  }
  for (const auto& [reason, count] : collector.losses) {
    families.add(kCollectorLosses, {device, collector.name, reason}, number(count));
  }
}

void add_device(Families& families, const DeviceSnapshot& device) {
  const DeviceInfo& info = device.info;
  families.add(kDeviceInfo,
               {info.id, info.vendor, info.model, info.driver, name_of(info.id_space),
                info.simulated ? "true" : "false", info.uuid, info.index},
               1);
  for (const CollectorStatus& collector : device.collectors) {
    add_findings(families, info.id, collector);
  }
}

/// A device that has been missing for a linger keeps only accelstat_device_present.
bool has_expired(const DeviceView& view) {
  return view.is_missing && view.snapshot->polled_at == Time{};
}

void add_health(Families& families, const DeviceView& view) {
  const std::string& device = view.snapshot->info.id;
  if (view.is_missing || view.is_accelerator())
    families.add(kDevicePresent, {device}, view.is_missing ? 0 : 1);
  if (has_expired(view)) return;
  for (const CollectorStatus& collector : view.snapshot->collectors) {
    if (!collector.has_state) continue;
    const State state = view.state_of(collector);
    families.add(kCollectorUp, {device, collector.name}, state == State::running ? 1 : 0);
    for (const std::string_view name : kStateNames) {
      families.add(kCollectorState, {device, collector.name, name}, name == name_of(state) ? 1 : 0);
    }
    if (collector.last_success) {
      const std::chrono::duration<double> seconds = collector.last_success->time_since_epoch();
      families.add(kCollectorLastSuccess, {device, collector.name}, seconds.count());
    }
  }
  for (const Level level : {Level::workload, Level::process, Level::thread}) {
    families.add(kSeriesRefusals, {device, name_of(level)},
                 number(view.snapshot->totals.refusals[level]));
  }
}

std::string page_of(std::span<const DeviceView> devices, Families& families, std::string page) {
  for (const DeviceView& view : devices) {
    if (!has_expired(view)) add_device(families, *view.snapshot);
  }
  page.clear();
  page += families.text();
  append_totals(page, devices);
  return page;
}

}  // namespace

std::string daemon_page(std::span<const DeviceView> devices, bool last_reload_succeeded,
                        const host::ProbeHealth& probes, std::optional<timeline::Tally> timeline,
                        std::string spare) {
  Families families;
  families.add(kBuildInfo, {version(), __VERSION__}, 1);
  families.add(kConfigReload, {}, last_reload_succeeded ? 1 : 0);
  families.add(kProbeConnections, {}, number(probes.connections));
  for (std::size_t reason = 0; reason < host::kProbeErrorNames.size(); ++reason) {
    families.add(kProbeErrors, {host::kProbeErrorNames.at(reason)},
                 number(probes.errors.values.at(reason)));
  }
  if (timeline) {
    families.add(kTimelineEvents, {"written"}, number(timeline->written));
    families.add(kTimelineEvents, {"dropped"}, number(timeline->dropped));
  }
  add_own_usage(families);
  for (const DeviceView& view : devices) add_health(families, view);
  return page_of(devices, families, std::move(spare));
}

std::string replay_page(std::span<const DeviceView> devices) {
  Families families;
  return page_of(devices, families, {});
}

}  // namespace accelstat::metrics
