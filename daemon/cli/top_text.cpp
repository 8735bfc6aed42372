#include "daemon/cli/top_text.hpp"

#include <fmt/format.h>

#include <array>

#include "common/base/text.hpp"

namespace accelstat::cli {
namespace {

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
  if (name == "busy" || name == "use") return fmt::format("{}{:.1f}%", mark, value * 100);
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
