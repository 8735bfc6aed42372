#include "daemon/cli/results.hpp"

#include "daemon/cli/totals_json.hpp"
#include "daemon/cli/totals_table.hpp"
#include "daemon/metrics/page.hpp"

namespace accelstat::cli {

Span::Span(std::string device, const Owner& owner, std::uint64_t start_ns, const Work& work)
    : device(std::move(device)),
      process_id(owner.process ? std::to_string(owner.process->id) : ""),
      thread_id(owner.thread ? std::to_string(owner.thread->id) : ""),
      start_ns(start_ns),
      work(work) {}

std::string render(const Results& results, Format format) {
  if (format == Format::json) return totals_json(results);
  return format == Format::prometheus ? metrics::replay_page(results.devices)
                                      : totals_table(results);
}

}  // namespace accelstat::cli
