#include "daemon/cli/top_text.hpp"

#include <fmt/format.h>

#include <array>

#include "common/base/text.hpp"

namespace accelstat::cli {
namespace {

std::string with_partition(const std::string& name, const std::string& partition) {
  return partition.empty() ? name : fmt::format("{} {}", name, partition);
}

void add_pool(std::vector<std::string>& lines, const activity::Pool& pool) {
  const auto size = [](std::uint64_t bytes) {
    return activity::bytes_text(static_cast<double>(bytes));
  };
  std::string& title = lines.emplace_back(with_partition(pool.name + " memory", pool.partition));
  if (pool.bytes.contains("used")) title += ": " + size(pool.bytes.at("used"));
  if (pool.bytes.contains("capacity")) title += " of " + size(pool.bytes.at("capacity"));
  for (const activity::Holder& holder : pool.parts)
    lines.push_back(fmt::format("    {} {}: {}, peak {}", holder.id, holder.name,
                                size(holder.bytes), size(holder.peak_bytes)));
  if (pool.more > 0) lines.push_back(fmt::format("    and {} more", pool.more));
}

std::string allocation_text(const activity::Allocation& allocation) {
  const auto& [workload, partition, shares] = allocation;
  return fmt::format(
      "{} to {}: {:.1f}%{}", with_partition("allocated", partition), workload,
      shares.at("allocated") * 100,
      shares.contains("used") ? fmt::format(", uses {:.1f}%", shares.at("used") * 100) : "");
}

std::string with_prefix(double value) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P", "E"};
  std::size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  return fmt::format("{:.3g}{}", value < 0.005 ? 0 : value, kPrefixes.at(prefix));
}

}  // namespace

std::string figure_text(const std::map<std::string, activity::Figure>& figures,
                        std::string_view name) {
  const auto found = figures.find(std::string{name});
  if (found == figures.end()) return "-";
  const auto [value, is_exact, is_self_reported] = found->second;
  std::string mark = is_exact ? "" : "~";
  if (is_self_reported) mark = "*";
  if (name == "memory" || name == "capacity") return activity::bytes_text(value);
  if (name == "busy" || name == "use" || name == "cores" || name == "tensor")
    return fmt::format("{}{:.1f}%", mark, value * 100);
  return mark + (name == "ipc" ? fmt::format("{:.3f}", value) : with_prefix(value));
}

std::string node_text(const activity::Node& node) {
  const auto count = [&](std::string_view kind) {
    auto sum = std::ranges::count(node.notices, kind, &activity::Notice::kind);
    for (const auto& device : node.devices)
      sum += std::ranges::count(device.notices, kind, &activity::Notice::kind);
    return sum;
  };
  return printable(fmt::format("accelstat on {}   devices: {}   faults: {}   idle holders: {}",
                               node.name.empty() ? "this machine" : node.name, node.devices.size(),
                               count("fault"), count("idle")));
}

std::string device_text(const activity::Device& device) {
  std::string text = device.id;
  for (const std::string& word : {device.vendor, device.model}) {
    if (!word.empty()) text.append("  ").append(word);
  }
  if (!device.index.empty()) text += "  index " + device.index;
  if (device.simulated) text += "  (simulated)";
  return printable(text);
}

std::vector<std::string> detail_lines(const activity::Device& device) {
  std::vector<std::string> lines;
  for (const activity::Engine& engine : device.engines) {
    if (!engine.figures.contains("cores")) continue;
    lines.push_back(fmt::format("{}: of the GPU's multiprocessors {}, tensor units {}",
                                with_partition(engine.name, engine.partition),
                                figure_text(engine.figures, "cores"),
                                figure_text(engine.figures, "tensor")));
  }
  for (const activity::Usage& part : device.power.parts)
    lines.push_back(
        fmt::format("power of {}: {} W", part.workload, figure_text(part.figures, "watts")));
  if (device.power.more > 0)
    lines.push_back(fmt::format("power of {} more workloads: see the metrics", device.power.more));
  for (const activity::Pool& pool : device.memory) add_pool(lines, pool);
  for (const activity::Allocation& each : device.allocations)
    lines.push_back(allocation_text(each));
  for (std::string& line : lines) line.assign("  " + printable(line));
  return lines;
}

std::string summary_text(const activity::Device& device) {
  const auto has = [&](const char* name) { return device.summary.contains(name); };
  const auto text = [&](const char* name) { return figure_text(device.summary, name); };
  std::string line = has("threads") ? "  busy threads " + text("threads") : "  use " + text("use");
  if (has("memory")) line += "   memory " + text("memory");
  if (has("memory") && has("capacity")) line += " of " + text("capacity");
  if (has("watts")) line += fmt::format("   power {} W", text("watts"));
  if (device.vitals.contains("celsius"))
    line += fmt::format("   {:.0f} °C", device.vitals.at("celsius"));
  if (device.vitals.contains("hertz"))
    line += fmt::format("   {:.0f} MHz", device.vitals.at("hertz") / 1e6);
  return line;
}

}  // namespace accelstat::cli
