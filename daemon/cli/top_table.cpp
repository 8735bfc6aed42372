#include "daemon/cli/top_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/counts.hpp"
#include "common/base/text.hpp"
#include "daemon/cli/columns.hpp"

namespace accelstat::cli {
namespace {

using activity::Usage;

constexpr std::array kTopHeadings{"BUSY", "CYCLES/s", "INSTR/s", "IPC", "EXEC/s"};
/// What the figures' columns take at most, with their gaps.
constexpr std::size_t kFiguresWidth = 47;

std::string with_prefix(double value) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P", "E"};
  std::size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  return fmt::format("{:.3g}{}", value < 0.005 ? 0 : value, kPrefixes.at(prefix));
}

std::string figure_text(const Usage& usage, std::string_view name) {
  const auto found = usage.figures.find(std::string{name});
  if (found == usage.figures.end()) return "-";
  const auto [value, is_exact] = found->second;
  const char* mark = is_exact ? "" : "~";
  if (name == "busy") return fmt::format("{}{:.1f}%", mark, value * 100);
  return name == "ipc" ? fmt::format("{}{:.3f}", mark, value)
                       : fmt::format("{}{}", mark, with_prefix(value));
}

std::string device_text(const activity::Device& device) {
  std::string text = device.id;
  for (const std::string& word : {device.vendor, device.model}) {
    if (!word.empty()) text.append("  ").append(word);
  }
  if (device.simulated) text += "  (simulated)";
  for (const auto& collector : device.collectors)
    text += fmt::format("  {}: {}", collector.name, collector.state);
  return printable(text);
}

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
    if (device.seconds == 0) add_remark("  no rates until it has answered two polls");
    for (const activity::Engine& engine : device.engines) {
      add_row(fmt::format("  {}", engine.name), engine);
      for (const activity::Process* process : sorted(engine)) {
        add_process(fmt::format("{}/{}/{}/{}", device.id, engine.name, process->id, process->name),
                    *process, matches(device.id));
      }
      if (engine.more > 0) add_remark(fmt::format("      and {} more", engine.more));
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

  [[nodiscard]] bool matches(const Usage& usage) const {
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
    const bool all_match = device_matches || matches(process);
    auto threads = sorted(process);
    std::erase_if(threads, [&](const Usage* thread) { return !all_match && !matches(*thread); });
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

  void add_row(const std::string& name, const Usage& usage, const std::string& key = "") {
    const std::size_t workload_width = text_width_ / 3;
    Row row{shorten(printable(name), text_width_ - workload_width),
            shorten(printable(usage.workload), workload_width)};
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
