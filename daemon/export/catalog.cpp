#include "daemon/export/catalog.hpp"

#include <map>

#include "daemon/devices/sources.hpp"

namespace accelstat::metrics {
namespace {

const std::map<Id, Metric>& fixed_metrics() {
  using enum Type;
  // clang-format off
  static const std::map<Id, Metric> metrics{
    {Id::device_info, {"accelstat_device_info", gauge,
      {"device", "vendor", "model", "driver", "id_space", "simulated"},
      "What a device is, and whose numbers its process and thread ids are."}},
    {Id::measurement_info, {"accelstat_measurement_info", gauge,
      {"device", "engine", "quantity", "collector", "method"},
      "Which collector gives a quantity, and whether it is exact, sampled or estimated."}},
    {Id::process_info, {"accelstat_process_info", gauge,
      {"device", "process_id", "process_name", "namespace", "pod", "container", "unit",
       "slurm_job_id", "pod_uid", "container_id"},
      "The newest owner of a process id, and its workload."}},
    {Id::ranges_completed, {"accelstat_ranges_completed_total", counter,
      {"device", "process_id", "process_name", "thread_id", "thread_name", "channel", "tag"},
      "Application ranges that have ended."}},
    {Id::ranges_seconds, {"accelstat_ranges_seconds_total", counter,
      {"device", "process_id", "process_name", "thread_id", "thread_name", "channel", "tag"},
      "Time from begin to end of the application ranges that have ended."}},
    {Id::timer_frequency, {"accelstat_timer_frequency_hertz", gauge, {"device", "collector"},
      "The rate of the timer that a collector reads."}},
    {Id::collector_up, {"accelstat_collector_up", gauge, {"device", "collector"},
      "1 if the collector's last read succeeded and it is not stalled, else 0."}},
    {Id::collector_state, {"accelstat_collector_state", gauge, {"device", "collector", "state"},
      "1 for the state that the collector is in, 0 for the others."}},
    {Id::collector_last_success, {"accelstat_collector_last_success_timestamp_seconds", gauge,
      {"device", "collector"},
      "When the collector last read its device."}},
    {Id::collector_errors, {"accelstat_collector_errors_total", counter,
      {"device", "collector", "reason"},
      "Failed starts and reads, and inputs that were skipped."}},
    {Id::collector_losses, {"accelstat_collector_losses_total", counter,
      {"device", "collector", "reason"},
      "Known gaps in what was counted."}},
    {Id::series_refusals, {"accelstat_series_refusals_total", counter, {"device", "level"},
      "Reports of work for which the series limit left no series at this level."}},
    {Id::probe_connections, {"accelstat_probe_connections", gauge, {},
      "Probes that are connected."}},
    {Id::probe_errors, {"accelstat_probe_errors_total", counter, {"reason"},
      "Times that a probe was refused or limited, or said that it cannot do its work."}},
    {Id::timeline_events, {"accelstat_timeline_events_total", counter, {"outcome"},
      "Events that were written to the timeline, or dropped. A dropped event's work still counts."}},
    {Id::build_info, {"accelstat_build_info", gauge, {"version", "compiler"},
      "The version of accelstat."}},
    {Id::config_reload, {"accelstat_config_last_reload_successful", gauge, {},
      "0 if the last reload was refused, else 1."}},
    {Id::process_cpu, {"process_cpu_seconds_total", counter, {},
      "CPU time that accelstat has used."}},
    {Id::process_resident_memory, {"process_resident_memory_bytes", gauge, {},
      "Memory that accelstat holds."}},
    {Id::process_virtual_memory, {"process_virtual_memory_bytes", gauge, {},
      "Address space that accelstat has mapped."}},
    {Id::process_open_fds, {"process_open_fds", gauge, {},
      "File descriptors that accelstat has open."}},
    {Id::process_max_fds, {"process_max_fds", gauge, {},
      "File descriptors that accelstat may open."}},
    {Id::process_threads, {"process_threads", gauge, {},
      "Threads that accelstat runs."}},
    {Id::process_start_time, {"process_start_time_seconds", gauge, {},
      "When accelstat started."}},
  };
  // clang-format on
  return metrics;
}

std::vector<std::string_view> labels_of(Level level) {
  switch (level) {
    case Level::device:
      return {"device", "engine"};
    case Level::workload:
      return {"device", "engine", "namespace", "pod", "container", "unit", "slurm_job_id"};
    case Level::process:
      return {"device", "engine", "process_id", "process_name"};
    case Level::thread:
      return {"device", "engine", "process_id", "process_name", "thread_id", "thread_name"};
  }
  return {};
}

}  // namespace

const Metric& metric(Id id) { return fixed_metrics().at(id); }

Metric metric(Level level, Quantity quantity) {
  return {
      fmt::format("accelstat_{}_{}_total", name_of(level), info_of(quantity).name), Type::counter,
      labels_of(level),
      fmt::format("{}, by {}, as of the last poll.", info_of(quantity).meaning, name_of(level))};
}

Metric metric(const Detail& detail) {
  return {fmt::format("accelstat_{}_total", detail.name),
          Type::counter,
          {"device", detail.label},
          std::string{detail.help}};
}

Metric metric(const Histogram& histogram) {
  return {fmt::format("accelstat_{}", histogram.name),
          Type::histogram,
          {"device"},
          std::string{histogram.help}};
}

Metric metric(const Gauge& gauge) {
  std::vector<std::string_view> labels{"device"};
  for (const std::string_view label : gauge.labels) labels.push_back(label);
  return {fmt::format("accelstat_{}", gauge.name), Type::gauge, labels, std::string{gauge.help}};
}

std::vector<Metric> catalog() {
  std::vector<Metric> all;
  for (const Level level : kLevels) {
    for (const QuantityInfo& info : kQuantities) all.push_back(metric(level, info.quantity));
  }
  for (const Detail* detail : all_details()) all.push_back(metric(*detail));
  for (const Histogram* histogram : all_histograms()) all.push_back(metric(*histogram));
  for (const Gauge* gauge : all_gauges()) all.push_back(metric(*gauge));
  for (const auto& [id, each] : fixed_metrics()) all.push_back(each);
  return all;
}

}  // namespace accelstat::metrics
