#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/collector.hpp"
#include "daemon/ledger/settings.hpp"

/// Every metric that accelstat publishes. The scrape and docs/metrics.md are both made from this.
namespace accelstat::metrics {

enum class Type : std::uint8_t { counter, gauge, histogram };

constexpr std::string_view name_of(Type type) {
  return std::array{"counter", "gauge", "histogram"}.at(static_cast<std::size_t>(type));
}

struct Metric {
  std::string name;
  Type type;
  std::vector<std::string_view> labels;
  std::string help;
};

/// The metrics that have one fixed name each.
enum class Id : std::uint8_t {
  device_info,
  measurement_info,
  process_info,
  ranges_completed,
  ranges_seconds,
  timer_frequency,
  collector_up,
  collector_state,
  collector_last_success,
  collector_errors,
  collector_losses,
  series_refusals,
  probe_connections,
  probe_errors,
  timeline_events,
  build_info,
  config_reload,
  process_cpu,
  process_resident_memory,
  process_virtual_memory,
  process_open_fds,
  process_max_fds,
  process_threads,
  process_start_time,
};

const Metric& metric(Id id);
Metric metric(Level level, Quantity quantity);
Metric metric(const Detail& detail);
Metric metric(const Histogram& histogram);
Metric metric(const Gauge& gauge);

std::vector<Metric> catalog();

}  // namespace accelstat::metrics
