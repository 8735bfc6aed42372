#include "daemon/cli/totals_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "daemon/export/catalog.hpp"

namespace accelstat::cli {
namespace {

using Json = nlohmann::ordered_json;

Json labels_json(const LabelSet& labels, const metrics::Metric& metric) {
  Json json;
  for (const std::string_view label : metric.labels) {
    const std::string value = labels.value(label);
    if (label != "device" && !value.empty()) json[std::string{label}] = value;
  }
  return json;
}

/// A count is an integer while 64 bits hold it.
Json value_json(const TotalsTable& table, std::size_t row, std::size_t column) {
  const auto real = static_cast<double>(table.whole_at(row, column));
  if (info_of(table.quantities[column]).is_time) return real / 1e9;
  return table.wraps_at(row, column) > 0 ? Json(real) : Json(table.at(row, column));
}

Json range_json(const TotalsTable& table, std::size_t row) {
  Json json = labels_json(table.labels_at(row), metrics::metric(metrics::Id::ranges_completed));
  json["completed"] = value_json(table, row, 0);
  json["seconds"] = value_json(table, row, 1);
  return json;
}

Json row_json(const TotalsTable& table, std::size_t row) {
  Json json =
      labels_json(table.labels_at(row), metrics::metric(table.level, table.quantities.front()));
  for (std::size_t column = 0; column < table.quantities.size(); ++column) {
    json[std::string{info_of(table.quantities[column]).name}] = value_json(table, row, column);
  }
  return json;
}

Json rows_json(const Totals& totals, Level level) {
  Json rows = Json::array();
  for (const TotalsTable& table : totals.tables) {
    if (table.level != level) continue;
    for (std::size_t row = 0; row < table.rows(); ++row) rows.push_back(row_json(table, row));
  }
  return rows;
}

Json span_json(const Execution& span) {
  return {{"process_id", span.process_id},
          {"thread_id", span.thread_id},
          {"start_seconds", static_cast<double>(span.start_ns) / 1e9},
          {"cycles", span.work[Quantity::cycles]},
          {"instructions", span.work[Quantity::instructions]},
          {"busy_seconds", static_cast<double>(span.work[Quantity::busy_seconds]) / 1e9}};
}

/// A count is written as an integer.
Json number_json(double value) {
  const bool is_count = value >= 0 && value < 0x1p53 && value == std::floor(value);
  return is_count ? Json(static_cast<std::uint64_t>(value)) : Json(value);
}

Json run_json(const oa::Run& run) {
  Json json;
  if (run.context) json["process_id"] = std::to_string(*run.context);
  json["start_seconds"] = run.start_seconds;
  for (const Reading& reading : run.counters) {
    json["counters"][reading.labels.at(1)] = number_json(reading.value);
  }
  return json;
}

Json reading_json(const Gauge& gauge, const Reading& reading) {
  Json json;
  for (std::size_t label = 0; label < gauge.labels.size(); ++label) {
    json[std::string{gauge.labels[label]}] = reading.labels.at(label);
  }
  json["value"] = number_json(reading.value);
  return json;
}

Json collector_json(const CollectorStatus& collector) {
  Json json{{"collector", collector.name}};
  if (collector.timer_hertz) json["timer_frequency_hertz"] = *collector.timer_hertz;
  for (const auto& [what, count] : collector.details) {
    json[std::string{what.first->name}][what.second] = count;
  }
  for (const auto& [gauge, readings] : collector.gauges) {
    for (const Reading& reading : readings) {
      json[std::string{gauge->name}].push_back(reading_json(*gauge, reading));
    }
  }
  json["losses"] = Json::object();
  for (const auto& [reason, count] : collector.losses) json["losses"][reason] = count;
  json["errors"] = collector.errors.sum();
  return json;
}

Json device_json(const DeviceSnapshot& device) {
  Json json{{"device", device.info.id},
            {"id_space", name_of(device.info.id_space)},
            {"totals", rows_json(device.totals, Level::device)},
            {"processes", rows_json(device.totals, Level::process)},
            {"threads", rows_json(device.totals, Level::thread)}};
  for (const TotalsTable& table : device.totals.ranges) {
    for (std::size_t row = 0; row < table.rows(); ++row)
      json["ranges"].push_back(range_json(table, row));
  }
  for (const CollectorStatus& collector : device.collectors) {
    json["collectors"].push_back(collector_json(collector));
  }
  return json;
}

}  // namespace

std::string totals_json(const Results& results) {
  Json list = Json::array();
  for (const DeviceView& view : results.devices) {
    list.push_back(device_json(*view.snapshot));
    if (const auto runs = results.runs.find(view.snapshot->info.id); runs != results.runs.end()) {
      for (const oa::Run& run : runs->second) list.back()["runs"].push_back(run_json(run));
    }
    for (const Execution& span : results.spans) {
      if (span.device == view.snapshot->info.id) {
        list.back()["executions"].push_back(span_json(span));
      }
    }
  }
  // Only ASCII, so that no name can drive a terminal.
  return Json{{"devices", list}}.dump(2, ' ', true) + "\n";
}

}  // namespace accelstat::cli
