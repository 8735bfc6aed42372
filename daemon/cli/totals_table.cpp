#include "daemon/cli/totals_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/base/text.hpp"
#include "daemon/cli/columns.hpp"
#include "daemon/cli/polled_table.hpp"
#include "daemon/export/activity/rates.hpp"
#include "daemon/export/totals_text.hpp"

namespace accelstat::cli {
namespace {

/// The columns that hold instructions and cycles, if the table has both.
std::optional<std::pair<std::size_t, std::size_t>> ipc_columns(const Table& table) {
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

/// The breakdown's labels, if it has one.
std::vector<std::string_view> extra_labels(const Table& table) {
  return words_of(table.breakdown != nullptr ? table.breakdown->labels : "");
}

Row header_of(const Table& table) {
  Row cells =
      table.level == Level::workload ? Row{"WORKLOAD", "CONTAINER"} : Row{"PROCESS", "THREAD"};
  for (const std::string_view label : extra_labels(table)) cells.push_back(heading_of(label));
  for (const Column& column : table.columns) cells.push_back(heading_of(column.key));
  if (ipc_columns(table)) cells.emplace_back("IPC");
  return cells;
}

Row row_of(const Table& table, std::size_t row) {
  const LabelSet& labels = table.labels_at(row);
  Row cells{table.level == Level::device ? "total" : task_of(labels, "process"),
            task_of(labels, "thread")};
  if (table.level == Level::workload)
    cells = {activity::workload_in(labels), labels.value("container")};
  for (const std::string_view label : extra_labels(table)) cells.push_back(labels.value(label));
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    metrics::append_value(cells.emplace_back(), table.columns[column].quantity,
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

std::string title_of(const DeviceSnapshot& device, const Table& table) {
  std::vector<std::string> scope;
  table.scope->for_each([&](std::string_view label, const std::string& value) {
    scope.push_back(fmt::format("{} {}", label, printable(value)));
  });
  if (table.breakdown != nullptr)
    return fmt::format("{} on {}\n", table.breakdown->name, fmt::join(scope, ", "));
  std::set<std::string_view> methods;
  for (const CollectorStatus& collector : device.collectors) {
    for (const auto& [what, method] : collector.methods) methods.insert(name_of(method));
  }
  return fmt::format("{}{} ({})\n", device.info.simulated ? "simulated " : "",
                     fmt::join(scope, ", "), fmt::join(methods, ", "));
}

/// The tables of the meter that `first` is of, as one.
std::string meter_table(const DeviceSnapshot& device, const Table& first) {
  std::vector<Row> rows;
  std::vector<Row> total;
  for (const Table& table : device.totals.tables) {
    const bool is_listed = table.level != Level::workload || table.breakdown != nullptr;
    if (table.scope != first.scope || !is_listed) continue;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      (table.level == Level::device ? total : rows).push_back(row_of(table, row));
    }
  }
  sort_by_task(rows);
  rows.insert(rows.end(), total.begin(), total.end());
  if (rows.empty()) return {};
  rows.insert(rows.begin(), header_of(first));
  return title_of(device, first) + align_columns(std::move(rows), 2 + extra_labels(first).size());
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

std::string samples_table(const Metric& metric, const std::vector<Sample>& samples) {
  if (samples.empty()) return {};
  std::vector<Row> rows(1);
  for (const std::string_view label : metric.own_labels()) rows[0].push_back(heading_of(label));
  rows[0].emplace_back("VALUE");
  for (const Sample& sample : samples)
    rows.emplace_back(sample.own_labels).push_back(number_text(sample.value));
  return "\n" + align_columns(std::move(rows), metric.own_labels().size());
}

std::string runs_table(const Results& results, const std::string& device) {
  const auto runs = results.runs.find(device);
  if (runs == results.runs.end()) return {};
  std::vector<Row> rows{{"PROCESS", "START_SECONDS"}};
  for (const Run& run : runs->second) {
    rows.push_back({run.process ? std::to_string(*run.process) : "-",
                    fmt::format("{:.6f}", run.start_seconds)});
    for (const auto& [counter, value] : run.counters) {
      const auto column =
          static_cast<std::size_t>(std::ranges::find(rows[0], counter) - rows[0].begin());
      if (column == rows[0].size()) rows[0].push_back(counter);
      rows.back().resize(rows[0].size());
      rows.back()[column] = number_text(value);
    }
  }
  for (Row& row : rows) row.resize(rows[0].size());
  return fmt::format("runs on device {}\n{}\n", printable(device),
                     align_columns(std::move(rows), 1));
}

std::string notes_of(const CollectorStatus& collector) {
  std::string lines;
  std::string tables;
  for (const auto& [metric, samples] : collector.recorded) {
    const std::vector<std::string_view> labels = metric->own_labels();
    if (metric == &kTimerFrequency) {
      lines += fmt::format("timer: {:g} MHz\n", samples.at(0).value / 1e6);
    } else if (metric->type == Metric::Type::counter && labels.size() == 1) {
      std::map<std::string, std::uint64_t> counts;
      for (const Sample& sample : samples)
        counts[sample.own_labels.at(0)] = static_cast<std::uint64_t>(sample.value);
      lines += note(fmt::format("{} by {}", metric->short_name(), labels[0]), counts);
    } else if (metric->type != Metric::Type::histogram) {
      tables += samples_table(*metric, samples);
    }
  }
  return lines + note("losses", collector.losses) + tables;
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

std::string losses_of(const DeviceSnapshot& device) {
  std::string text;
  for (const CollectorStatus& collector : device.collectors)
    text += note("losses of " + collector.name, collector.losses);
  return text;
}

std::string device_table(const DeviceSnapshot& device) {
  std::string text;
  SharedLabels meter;
  for (const Table& table : device.totals.tables) {
    if (table.scope != meter) text += meter_table(device, table);
    meter = table.scope;
  }
  for (const CollectorStatus& collector : device.collectors) text += notes_of(collector);
  return text;
}

}  // namespace

std::string totals_table(const Results& results) {
  std::string text;
  for (const DeviceView& view : results.devices) {
    const std::string table = spans_table(results.spans, view.snapshot->info.id) +
                              runs_table(results, view.snapshot->info.id) +
                              (results.polled.contains(view.snapshot->info.id)
                                   ? polled_table(*view.snapshot) + losses_of(*view.snapshot)
                                   : device_table(*view.snapshot));
    text += (text.empty() || table.empty() ? "" : "\n") + table;
  }
  return text;
}

}  // namespace accelstat::cli
