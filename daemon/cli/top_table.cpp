#include "daemon/cli/top_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/counts.hpp"
#include "common/base/text.hpp"
#include "daemon/cli/columns.hpp"
#include "daemon/cli/top_text.hpp"

namespace accelstat::cli {
namespace {

using activity::Usage;

constexpr std::array kTopHeadings{"BUSY", "CYCLES/s", "INSTR/s", "IPC", "EXEC/s"};
/// What the figures' columns take at most, with their gaps.
constexpr std::size_t kFiguresWidth = 47;

class TopTable {
 public:
  TopTable(const TopChoices& choices, std::size_t width)
      : choices_(choices),
        filter_(lower_case(choices.filter)),
        text_width_(std::max<std::size_t>(growth(kFiguresWidth, width), 30)) {
    Row heading{"ENGINE, PROCESS, THREAD", "WORKLOAD"};
    for (std::size_t column = 0; column < kTopHeadings.size(); ++column) {
      heading.push_back(
          fmt::format("{}{}", column == choices.sort ? "*" : "", kTopHeadings.at(column)));
    }
    rows_.push_back(std::move(heading));
    lines_.emplace_back();
  }

  void add(const activity::Device& device) {
    lines_.push_back({device_text(device), "", true});
    if (device.seconds == 0 && device.is_present)
      add_remark("  no rates until it has answered two polls");
    for (const activity::Engine& engine : device.engines) {
      const std::string name = with_partition(engine.name, engine.partition);
      add_row("  " + name, engine);
      if (engine.figures.contains("cores")) {
        add_remark(fmt::format("    of the GPU's multiprocessors {}, tensor units {}",
                               figure_text(engine, "cores"), figure_text(engine, "tensor")));
      }
      for (const activity::Process* process : sorted(engine)) {
        add_process(fmt::format("{}/{}/{}/{}", device.id, name, process->id, process->name),
                    *process, matches(device.id));
      }
      if (engine.more > 0) add_remark(fmt::format("      and {} more", engine.more));
    }
    add_kernels(device);
    add_power(device);
    for (const activity::Pool& pool : device.memory) add_pool(pool, matches(device.id));
    for (const activity::Allocation& allocation : device.allocations) {
      if (matches(device.id) || matches(allocation.workload))
        add_remark(allocation_text(allocation));
    }
  }

  std::vector<TopLine> finish() {
    const std::string table = align_columns(std::move(rows_), 2);
    std::string_view rest = table;
    for (TopLine& line : lines_) {
      if (line.text.empty()) line.text = take_until(rest, '\n');
    }
    return std::move(lines_);
  }

 private:
  [[nodiscard]] bool matches(const std::string& text) const {
    return lower_case(text).find(filter_) != std::string::npos;
  }

  template <class Task>
  [[nodiscard]] bool matches_task(const Task& usage) const {
    return matches(usage.id) || matches(usage.name) || matches(usage.workload);
  }

  template <class Part>
  [[nodiscard]] std::vector<const Part*> sorted(const activity::UsageOf<Part>& whole) const {
    std::vector<const Part*> parts;
    parts.reserve(whole.parts.size());
    for (const Part& part : whole.parts) parts.push_back(&part);
    const std::string figure{kTopFigures.at(choices_.sort)};
    std::ranges::sort(parts, [&](const Usage* one, const Usage* other) {
      return is_busier(*one, *other, figure);
    });
    return parts;
  }

  /// A process that the filter finds only by a thread shows that thread.
  void add_process(const std::string& key, const activity::Process& process, bool device_matches) {
    const bool all_match = device_matches || matches_task(process);
    auto threads = sorted(process);
    std::erase_if(threads,
                  [&](const Usage* thread) { return !all_match && !matches_task(*thread); });
    if (!all_match && threads.empty()) return;
    const bool is_open = !all_match || choices_.shows_threads != choices_.toggled.contains(key);
    const char* handle = is_open ? "-" : "+";
    add_row(fmt::format("    {} {} {}", threads.empty() ? " " : handle, process.id, process.name),
            process, key);
    if (!is_open) return;
    for (const Usage* thread : threads)
      add_row(fmt::format("        {} {}", thread->id, thread->name), *thread);
    if (process.more > 0) add_remark(fmt::format("        and {} more", process.more));
  }

  void add_kernels(const activity::Device& device) {
    if (!device.kernels.empty()) add_remark("  busiest kernels");
    for (const Usage& kernel : device.kernels) {
      if (matches(device.id) || matches_task(kernel)) add_row("      " + kernel.name, kernel);
    }
  }

  void add_power(const activity::Device& device) {
    if (const std::string text = vitals_text(device); !text.empty()) add_remark(text);
    for (const Usage& part : device.power.parts) {
      if (matches(device.id) || matches_task(part))
        add_remark(
            printable(fmt::format("      {}: {} W", part.workload, figure_text(part, "watts"))));
    }
  }

  void add_pool(const activity::Pool& pool, bool device_matches) {
    add_remark(pool_text(pool));
    std::vector<Row> rows;
    for (const activity::Holder& holder : pool.parts) {
      if (!device_matches && !matches_task(holder)) continue;
      Row& row = rows.emplace_back(
          names_of(fmt::format("      {} {}", holder.id, holder.name), holder.workload));
      row.insert(row.end(), {bytes_text(holder.bytes), "peak", bytes_text(holder.peak_bytes)});
    }
    const std::string table = align_columns(std::move(rows), 2);
    for (std::string_view rest = table; !rest.empty();)
      add_remark(std::string{take_until(rest, '\n')});
    if (pool.more > 0) add_remark(fmt::format("      and {} more", pool.more));
  }

  /// A row's first two cells.
  [[nodiscard]] Row names_of(const std::string& name, const std::string& workload) const {
    const std::size_t workload_width = text_width_ / 3;
    return {shorten(printable(name), text_width_ - workload_width),
            shorten(printable(workload), workload_width)};
  }

  void add_row(const std::string& name, const Usage& usage, const std::string& key = "") {
    Row row = names_of(name, usage.workload);
    for (const std::string_view figure : kTopFigures) row.push_back(figure_text(usage, figure));
    rows_.push_back(std::move(row));
    lines_.push_back({"", key});
  }

  void add_remark(std::string text) { lines_.push_back({std::move(text)}); }

  const TopChoices& choices_;
  std::string filter_;
  std::size_t text_width_;
  std::vector<Row> rows_;
  std::vector<TopLine> lines_;  ///< those with no text yet are the rows
};

}  // namespace

std::vector<TopLine> top_lines(const activity::Devices& devices, const TopChoices& choices,
                               std::size_t width) {
  TopTable table{choices, width};
  for (const activity::Device& device : devices) table.add(device);
  return table.finish();
}

}  // namespace accelstat::cli
