#include "daemon/cli/results.hpp"

#include "common/base/text.hpp"
#include "daemon/cli/totals_json.hpp"
#include "daemon/cli/totals_table.hpp"
#include "daemon/export/page.hpp"

namespace accelstat::cli {

Execution::Execution(std::string device, const Owner& owner, const timeline::Span& execution)
    : device(std::move(device)),
      process_id(owner.process ? std::to_string(owner.process->id) : ""),
      thread_id(owner.thread ? std::to_string(owner.thread->id) : ""),
      start_ns(execution.start_ns) {
  work[Quantity::busy_seconds] = execution.nanoseconds;
  for (const auto& [name, value] : execution.arguments) {
    const auto* info = std::ranges::find(kQuantities, name, &QuantityInfo::name);
    if (info != kQuantities.end()) work[info->quantity] = std::get<std::uint64_t>(value);
  }
}

std::string task_of(const LabelSet& labels, const std::string& task) {
  return std::string{trim(labels.value(task + "_id") + " " + labels.value(task + "_name"))};
}

std::string render(const Results& results, Format format) {
  if (format == Format::json) return totals_json(results);
  return format == Format::prometheus ? metrics::replay_page(results.devices)
                                      : totals_table(results);
}

}  // namespace accelstat::cli
