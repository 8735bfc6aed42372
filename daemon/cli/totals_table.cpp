#include "daemon/cli/totals_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/base/text.hpp"
#include "daemon/cli/columns.hpp"
#include "daemon/export/totals_text.hpp"

namespace accelstat::cli {
namespace {

/// The id and the name of a row's "process" or "thread".
std::string task_of(const LabelSet& labels, const std::string& task) {
  return std::string{trim(labels.value(task + "_id") + " " + labels.value(task + "_name"))};
}

/// The columns that hold instructions and cycles, if the table has both.
std::optional<std::pair<std::size_t, std::size_t>> ipc_columns(const TotalsTable& table) {
  const auto instructions = table.column_of(Quantity::instructions);
  const auto cycles = table.column_of(Quantity::cycles);
  if (!instructions || !cycles) return std::nullopt;
  return std::pair{*instructions, *cycles};
}

std::string heading_of(std::string_view name) {
  std::string heading{name};
  std::ranges::transform(name, heading.begin(), [](char letter) { return std::toupper(letter); });
  return heading;
}

Row header_of(const TotalsTable& table) {
  Row cells{"PROCESS", "THREAD"};
  for (const Quantity quantity : table.quantities) {
    cells.push_back(heading_of(info_of(quantity).name));
  }
  if (ipc_columns(table)) cells.emplace_back("IPC");
  return cells;
}

Row row_of(const TotalsTable& table, std::size_t row) {
  const LabelSet& labels = table.labels_at(row);
  Row cells{table.level == Level::device ? "total" : task_of(labels, "process"),
            task_of(labels, "thread")};
  for (std::size_t column = 0; column < table.quantities.size(); ++column) {
    metrics::append_value(cells.emplace_back(), table.quantities[column],
                          table.whole_at(row, column));
  }
  if (const auto columns = ipc_columns(table)) {
    const auto instructions = static_cast<double>(table.whole_at(row, columns->first));
    const auto cycles = static_cast<double>(table.whole_at(row, columns->second));
    cells.push_back(cycles == 0 ? "-" : fmt::format("{:.4f}", instructions / cycles));
  }
  return cells;
}

/// By number: a shorter id comes first, and a process before its threads.
void sort_by_task(std::vector<Row>& rows) {
  std::ranges::sort(rows, {}, [](const Row& row) {
    const auto digits = [](const std::string& task) {
      return std::min(task.find(' '), task.size());
    };
    return std::tuple<std::size_t, std::string_view, std::size_t, const Row&>{
        digits(row[0]), row[0], digits(row[1]), row};
  });
}

std::string ranges_table(const DeviceSnapshot& device) {
  std::vector<Row> rows;
  for (const TotalsTable& table : device.totals.ranges) {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const LabelSet& labels = table.labels_at(row);
      rows.push_back({task_of(labels, "process"), task_of(labels, "thread"),
                      labels.value("channel"), labels.value("tag"),
                      fmt::format("{}", table.whole_at(row, 0))});
      metrics::append_value(rows.back().emplace_back(), Quantity::busy_seconds,
                            table.whole_at(row, 1));
    }
  }
  if (rows.empty()) return {};
  sort_by_task(rows);
  rows.insert(rows.begin(), {"PROCESS", "THREAD", "CHANNEL", "TAG", "COMPLETED", "SECONDS"});
  return fmt::format("ranges on device {}\n{}", printable(device.info.id),
                     align_columns(std::move(rows), 4));
}

/// `tables` are the four levels of one meter.
std::string meter_table(std::span<const TotalsTable> tables) {
  std::vector<Row> rows;
  for (const TotalsTable& table : tables.subspan(static_cast<std::size_t>(Level::process))) {
    for (std::size_t row = 0; row < table.rows(); ++row) rows.push_back(row_of(table, row));
  }
  sort_by_task(rows);
  rows.insert(rows.begin(), header_of(tables.front()));
  rows.push_back(row_of(tables.front(), 0));
  return align_columns(std::move(rows), 2);
}

/// "TITLE: a 1, b 2", or nothing if all are 0.
template <class Range>
std::string note(std::string_view title, const Range& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) {
    if (count > 0) parts.push_back(fmt::format("{} {}", name, count));
  }
  return parts.empty() ? "" : fmt::format("{}: {}\n", title, fmt::join(parts, ", "));
}

std::string number_text(double value) {
  return value == std::floor(value) ? fmt::format("{:.0f}", value) : fmt::format("{:.6f}", value);
}

std::string gauge_table(const Gauge& gauge, const std::vector<Reading>& readings) {
  std::vector<Row> rows(1);
  for (const std::string_view label : gauge.labels) rows[0].push_back(heading_of(label));
  rows[0].emplace_back("VALUE");
  for (const Reading& reading : readings) {
    rows.emplace_back(reading.labels).push_back(number_text(reading.value));
  }
  return readings.empty()
             ? ""
             : fmt::format("\n{}", align_columns(std::move(rows), gauge.labels.size()));
}

std::string runs_table(const Results& results, const std::string& device) {
  const auto runs = results.runs.find(device);
  if (runs == results.runs.end()) return {};
  std::vector<Row> rows{{"PROCESS", "START_SECONDS"}};
  for (const oa::Run& run : runs->second) {
    rows.push_back({run.context ? std::to_string(*run.context) : "-",
                    fmt::format("{:.6f}", run.start_seconds)});
    for (const Reading& reading : run.counters) {
      const auto column = static_cast<std::size_t>(
          std::ranges::find(rows[0], reading.labels.at(1)) - rows[0].begin());
      if (column == rows[0].size()) rows[0].push_back(reading.labels[1]);
      rows.back().resize(rows[0].size());
      rows.back()[column] = number_text(reading.value);
    }
  }
  for (Row& row : rows) row.resize(rows[0].size());
  return fmt::format("runs on device {}\n{}\n", printable(device),
                     align_columns(std::move(rows), 1));
}

std::string notes_of(const CollectorStatus& collector) {
  std::map<const Detail*, std::map<std::string, std::uint64_t>> details;
  for (const auto& [what, count] : collector.details) details[what.first][what.second] = count;
  std::string text;
  for (const auto& [detail, counts] : details) {
    text += note(fmt::format("{} by {}", detail->name, detail->label), counts);
  }
  if (collector.timer_hertz) text += fmt::format("timer: {:g} MHz\n", *collector.timer_hertz / 1e6);
  text += note("losses", collector.losses);
  for (const auto& [gauge, readings] : collector.gauges) text += gauge_table(*gauge, readings);
  return text;
}

std::string spans_table(const std::vector<Execution>& spans, const std::string& device) {
  std::vector<Row> rows{
      {"PROCESS", "THREAD", "START_SECONDS", "BUSY_SECONDS", "CYCLES", "INSTRUCTIONS"}};
  const auto seconds = [](std::uint64_t ns) {
    return fmt::format("{}.{:06}", ns / 1'000'000'000, ns / 1000 % 1'000'000);
  };
  for (const Execution& span : spans) {
    if (span.device != device) continue;
    rows.push_back({span.process_id, span.thread_id, seconds(span.start_ns),
                    seconds(span.work[Quantity::busy_seconds]),
                    std::to_string(span.work[Quantity::cycles]),
                    std::to_string(span.work[Quantity::instructions])});
  }
  if (rows.size() == 1) return {};
  return fmt::format("executions on device {}, by its own clock\n{}\n", printable(device),
                     align_columns(std::move(rows), 2));
}

std::string device_table(const DeviceSnapshot& device) {
  std::set<std::string_view> methods;
  std::string notes;
  for (const CollectorStatus& collector : device.collectors) {
    for (const auto& [what, method] : collector.methods) methods.insert(name_of(method));
    notes += notes_of(collector);
  }
  std::string text;
  for (std::span tables = device.totals.tables; !tables.empty();
       tables = tables.subspan(kLevels.size())) {
    text += fmt::format("{}device {}, engine {} ({})\n", device.info.simulated ? "simulated " : "",
                        printable(device.info.id),
                        printable(tables.front().labels_at(0).value("engine")),
                        fmt::join(methods, ", "));
    text += meter_table(tables.first(kLevels.size()));
  }
  return text + ranges_table(device) + notes;
}

}  // namespace

std::string totals_table(const Results& results) {
  std::string text;
  for (const DeviceView& view : results.devices) {
    const std::string table = spans_table(results.spans, view.snapshot->info.id) +
                              runs_table(results, view.snapshot->info.id) +
                              device_table(*view.snapshot);
    text += (text.empty() || table.empty() ? "" : "\n") + table;
  }
  return text;
}

}  // namespace accelstat::cli
