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

std::string figure_text(const activity::Usage& usage, std::string_view name) {
  const auto found = usage.figures.find(std::string{name});
  if (found == usage.figures.end()) return "-";
  const auto [value, is_exact] = found->second;
  const char* mark = is_exact ? "" : "~";
  if (name == "busy" || name == "cores" || name == "tensor")
    return fmt::format("{}{:.1f}%", mark, value * 100);
  return name == "ipc" ? fmt::format("{}{:.3f}", mark, value)
                       : fmt::format("{}{}", mark, with_prefix(value));
}

std::string bytes_text(std::uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.{}f}{}", value, unit > 0 && value < 100 ? 1 : 0, kUnits.at(unit));
}

std::string with_partition(const std::string& name, const std::string& partition) {
  return partition.empty() ? name : fmt::format("{} {}", name, partition);
}

std::string pool_text(const activity::Pool& pool) {
  std::string text = fmt::format("  {}", with_partition(pool.name + " memory", pool.partition));
  if (pool.bytes.contains("used")) text += ": " + bytes_text(pool.bytes.at("used"));
  if (pool.bytes.contains("capacity")) text += " of " + bytes_text(pool.bytes.at("capacity"));
  return printable(text);
}

std::string allocation_text(const activity::Allocation& allocation) {
  std::string text =
      fmt::format("  {} to {}: {:.1f}%", with_partition("allocated", allocation.partition),
                  allocation.workload, allocation.shares.at("allocated") * 100);
  if (allocation.shares.contains("used"))
    text += fmt::format(", uses {:.1f}%", allocation.shares.at("used") * 100);
  return printable(text);
}

std::string device_text(const activity::Device& device) {
  std::string text = device.id;
  for (const std::string& word : {device.vendor, device.model}) {
    if (!word.empty()) text.append("  ").append(word);
  }
  if (!device.index.empty()) text += "  index " + device.index;
  if (!device.is_present) text += "  (has gone)";
  if (device.simulated) text += "  (simulated)";
  for (const auto& collector : device.collectors)
    text += fmt::format("  {}: {}", collector.name, collector.state);
  return printable(text);
}

std::string vitals_text(const activity::Device& device) {
  std::vector<std::string> parts;
  if (device.power.figures.contains("watts"))
    parts.push_back(figure_text(device.power, "watts") + " W");
  const auto add = [&](const char* name, const char* form, double scale, bool shows_0) {
    const auto found = device.vitals.find(name);
    if (found != device.vitals.end() && (shows_0 || found->second > 0))
      parts.push_back(fmt::format(fmt::runtime(form), found->second / scale));
  };
  add("celsius", "{:.0f} °C", 1, true);
  add("hertz", "{:.0f} MHz", 1e6, true);
  add("throttled_by_power", "{:.1f} s at its power limit", 1, false);
  add("throttled_by_thermal", "{:.1f} s at its thermal limit", 1, false);
  add("xid", "Xids: {:.0f}", 1, false);
  add("ecc_corrected", "corrected ECC errors: {:.0f}", 1, false);
  add("ecc_uncorrected", "uncorrected ECC errors: {:.0f}", 1, false);
  return parts.empty() ? "" : fmt::format("  {}", fmt::join(parts, ", "));
}

}  // namespace accelstat::cli
