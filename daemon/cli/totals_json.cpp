#include "daemon/cli/totals_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace accelstat::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A count is an integer while 64 bits hold it.
Json value_json(const Table& table, std::size_t row, std::size_t column) {
  const auto real = static_cast<double>(table.whole_at(row, column));
  const std::uint64_t scale = info_of(table.columns[column].quantity).scale();
  if (scale > 1) return real / static_cast<double>(scale);
  return table.wraps_at(row, column) > 0 ? Json(real) : Json(table.at(row, column));
}

Json row_json(const Table& table, std::size_t row) {
  Json json;
  table.labels_at(row).for_each([&](std::string_view label, std::string value) {
    if (label != "device") json[std::string{label}] = std::move(value);
  });
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    json[std::string{table.columns[column].key}] = value_json(table, row, column);
  }
  return json;
}

/// The list that a table's rows go to.
std::string list_of(const Table& table) {
  constexpr std::array<std::string_view, kLevels.size()> kLists{"totals", "workloads", "processes",
                                                                "threads"};
  return std::string{table.breakdown != nullptr ? table.breakdown->name
                                                : kLists.at(static_cast<std::size_t>(table.level))};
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

Json run_json(const Run& run) {
  Json json;
  if (run.process) json["process_id"] = std::to_string(*run.process);
  json["start_seconds"] = run.start_seconds;
  for (const auto& [counter, value] : run.counters) {
    json["counters"][counter] = number_json(value);
  }
  return json;
}

/// A counter with one label is an object, keyed by that label. Anything else with labels is a list.
void add_labelled(Json& json, const Metric& metric, const Sample& sample) {
  const std::vector<std::string_view> names = metric.own_labels();
  Json& series = json[std::string{metric.short_name()}];
  if (metric.type == Metric::Type::counter && names.size() == 1) {
    series[sample.own_labels.at(0)] = number_json(sample.value);
    return;
  }
  Json& entry = series.emplace_back();
  for (std::size_t at = 0; at < names.size(); ++at)
    entry[std::string{names[at]}] = sample.own_labels.at(at);
  entry["value"] = number_json(sample.value);
}

Json collector_json(const CollectorStatus& collector) {
  Json json{{"collector", collector.name}};
  Json labelled = Json::object();
  for (const auto& [metric, samples] : collector.recorded) {
    if (metric->type == Metric::Type::histogram) continue;
    for (const Sample& sample : samples) {
      if (sample.own_labels.empty()) {
        json[std::string{metric->short_name()}] = sample.value;
      } else {
        add_labelled(labelled, *metric, sample);
      }
    }
  }
  json.update(labelled);
  json["losses"] = Json::object();
  for (const auto& [reason, count] : collector.losses) json["losses"][reason] = count;
  json["errors"] = collector.errors.sum();
  return json;
}

/// Recorded streams know no workloads, and would list all their work as unattributed.
bool is_listed(const Table& table, bool is_polled) {
  return table.level != Level::workload || table.breakdown != nullptr || is_polled;
}

Json device_json(const DeviceSnapshot& device, bool is_polled) {
  Json json{{"device", device.info.id},
            {"id_space", name_of(device.info.id_space)},
            {"totals", Json::array()},
            {"processes", Json::array()},
            {"threads", Json::array()}};
  for (const Table& table : device.totals.tables) {
    const std::string list = list_of(table);
    for (std::size_t row = 0; row < table.rows() && is_listed(table, is_polled); ++row)
      json[list].push_back(row_json(table, row));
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
    list.push_back(device_json(*view.snapshot, results.polled.contains(view.snapshot->info.id)));
    if (const auto runs = results.runs.find(view.snapshot->info.id); runs != results.runs.end()) {
      for (const Run& run : runs->second) list.back()["runs"].push_back(run_json(run));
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
