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

constexpr std::array kTopHeadings{"BUSY", "MEMORY", "CYCLES/s", "INSTR/s", "IPC", "EXEC/s"};
/// The first of those are shown at any width.
constexpr std::size_t kAlwaysShown = 2;
constexpr std::size_t kGap = 2;

std::size_t width_of(const std::vector<Row>& rows, std::size_t column) {
  std::size_t width = 0;
  for (const Row& row : rows) width = std::max(width, characters_in(row.at(column)));
  return width;
}

/// Each row has a name, a workload, and then kTopFigures. Leaves out the columns that are empty.
void fit_rows(std::vector<Row>& rows, std::size_t sorted_by, std::size_t width) {
  const auto total = [&] {
    std::size_t sum = 0;
    for (std::size_t column = 0; column < rows[0].size(); ++column)
      sum += width_of(rows, column) + kGap;
    return sum - kGap;
  };
  for (const bool is_for_room : {false, true}) {
    for (std::size_t column = rows[0].size(); column-- > 2 + kAlwaysShown;) {
      const bool is_empty = std::all_of(rows.begin() + 1, rows.end(),
                                        [&](const Row& row) { return row[column] == "-"; });
      if (rows[0][column].ends_with(kTopHeadings.at(sorted_by)) ||
          !(is_for_room ? total() > width : is_empty))
        continue;
      for (Row& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
    }
  }
  constexpr std::size_t kShortestName = 12;
  const std::size_t names = width_of(rows, 0) + width_of(rows, 1);
  const std::size_t room = std::max(growth(total() - names, width), 2 * kShortestName);
  const std::size_t for_workload = std::max(room / 2, growth(width_of(rows, 0), room));
  for (Row& row : rows) row[1] = shorten_middle(row[1], for_workload);
  const std::size_t for_name = room - width_of(rows, 1);
  for (Row& row : rows) row[0] = shorten(row[0], for_name);
}

class TopTable {
 public:
  TopTable(const TopChoices& choices, std::size_t width)
      : choices_(choices), filter_(lower_case(choices.filter)), width_(width) {
    Row heading{"ENGINE, PROCESS, THREAD", "WORKLOAD"};
    for (std::size_t column = 0; column < kTopHeadings.size(); ++column)
      heading.push_back(
          fmt::format("{}{}", column == choices.sort ? "▼" : "", kTopHeadings.at(column)));
    rows_.push_back(std::move(heading));
    lines_.emplace_back();
  }

  void add(const activity::Device& device) {
    lines_.push_back({device_text(device), "", "1"});
    if (device.is_present) add_remark(summary_text(device));
    add(device.notices);
    const bool device_matches = matches(device.id);
    for (const activity::Engine& engine : device.engines) {
      if (engine.figures.empty()) continue;
      const std::string name{trim(engine.name + " " + engine.partition)};
      add_row("  " + name, engine);
      for (const activity::Process* process : sorted(engine)) {
        add_process(fmt::format("{}/{}/{}/{}", device.id, name, process->id, process->name),
                    *process, device_matches);
      }
      if (engine.more > 0) add_remark(fmt::format("      and {} more", engine.more));
    }
    add_list("  holding memory only", device.waiting, device_matches);
    if (!choices_.shows_threads) return;
    add_list("  busiest kernels", device.kernels, device_matches);
    for (const std::string& line : detail_lines(device)) {
      if (device_matches || matches(line)) add_remark(line);
    }
  }

  /// A long one takes several lines, as its end has the remedy.
  void add(const std::vector<activity::Notice>& notices) {
    for (const auto& [kind, text] : notices) {
      const std::string whole = printable(text);
      std::string line = fmt::format("  {}:", kind);
      const std::string_view style = kind == "fault" ? "31" : "33";
      for (std::string_view rest = whole; !rest.empty();) {
        const std::string word{take_word(rest)};
        if (characters_in(line) + characters_in(word) >= width_)
          lines_.push_back({std::exchange(line, "   "), "", style});
        line += " " + word;
      }
      lines_.push_back({line, "", style});
    }
  }

  std::vector<TopLine> finish() {
    fit_rows(rows_, choices_.sort, width_);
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

  void add_list(const char* title, const std::vector<Usage>& list, bool device_matches) {
    const auto is_shown = [&](const Usage& each) { return device_matches || matches_task(each); };
    if (std::ranges::any_of(list, is_shown)) add_remark(title);
    for (const Usage& each : list) {
      if (is_shown(each)) add_row(fmt::format("      {}", trim(each.id + " " + each.name)), each);
    }
  }

  void add_row(const std::string& name, const Usage& usage, const std::string& key = "") {
    Row row{printable(name), printable(usage.workload)};
    for (const std::string_view figure : kTopFigures)
      row.push_back(figure_text(usage.figures, figure));
    rows_.push_back(std::move(row));
    lines_.push_back({"", key});
  }

  void add_remark(std::string text) { lines_.push_back({std::move(text)}); }

  const TopChoices& choices_;
  std::string filter_;
  std::size_t width_;
  std::vector<Row> rows_;
  std::vector<TopLine> lines_;  ///< those with no text yet are the rows
};

}  // namespace

std::vector<TopLine> top_lines(const activity::Node& node, const TopChoices& choices,
                               std::size_t width) {
  TopTable table{choices, width};
  table.add(node.notices);
  for (const activity::Device& device : node.devices) table.add(device);
  return table.finish();
}

}  // namespace accelstat::cli
