#include "daemon/cli/polled_table.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "daemon/cli/columns.hpp"
#include "daemon/cli/results.hpp"
#include "daemon/export/activity/rates.hpp"
#include "daemon/export/activity/series.hpp"

namespace accelstat::cli {
namespace {

constexpr std::array kPolledColumns{Quantity::usage_seconds, Quantity::estimated_energy_joules,
                                    Quantity::memory_peak_bytes};

/// Summed over engines, partitions and kinds of memory.
using Sums = std::map<Quantity, double>;

Row polled_row(Row cells, const Sums& sums) {
  for (const Quantity quantity : kPolledColumns) {
    const auto sum = sums.find(quantity);
    const auto scale = static_cast<double>(info_of(quantity).scale());
    cells.push_back(
        sum == sums.end() ? "-" : fmt::format("{:.{}f}", sum->second / scale, scale > 1 ? 3 : 0));
  }
  return cells;
}

}  // namespace

std::string polled_table(const DeviceSnapshot& device) {
  std::map<std::string, std::string> workloads;  // by process
  for (const SharedLabels& info : *device.totals.process_info)
    workloads[task_of(*info, "process")] = activity::workload_in(*info);
  std::map<std::string, Sums> processes;
  Sums total;
  for (const Quantity quantity : kPolledColumns) {
    activity::for_each_series(
        device.totals, Level::process, quantity, [&](const LabelSet& labels, std::uint64_t value) {
          processes[task_of(labels, "process")][quantity] += static_cast<double>(value);
        });
    activity::for_each_series(device.totals, Level::device, quantity,
                              [&](const LabelSet&, std::uint64_t value) {
                                total[quantity] += static_cast<double>(value);
                              });
  }
  std::vector<Row> rows{{"PROCESS", "WORKLOAD", "USAGE_SECONDS", "ESTIMATED_JOULES", "PEAK_BYTES"}};
  for (const auto& [process, sums] : processes)
    rows.push_back(polled_row({process, workloads[process]}, sums));
  rows.push_back(polled_row({"total", ""}, total));
  const std::string title =
      fmt::format("{}device {}  {} {}", device.info.simulated ? "simulated " : "", device.info.id,
                  device.info.vendor, device.info.model);
  return printable(title) + "\n" + align_columns(std::move(rows), 2);
}

}  // namespace accelstat::cli
