#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/timeline/options.hpp"

namespace accelstat::ranges {

enum class Backend : std::uint8_t { socket, file, ftrace, nvtx };

/// Which events have some figures.
enum class Coverage : std::uint8_t { off, startup, all };

/// docs/ranges.md describes them.
struct Settings {
  /// Says on standard error what it cannot use.
  static Settings from_environment();

  /// Returns what is wrong, and then changes nothing; else nothing.
  std::string set(std::string_view name, std::string_view value);
  [[nodiscard]] bool has(Backend backend) const;

  std::uint32_t channels = UINT32_MAX;
  unsigned level = 30;
  std::optional<std::uint32_t> backends{};  ///< a bit for each; absent unless chosen
  timeline::Options timeline{};
  std::string ftrace_path{};
  std::string nvtx_library{};
  Coverage memory = Coverage::off;
  Coverage disk = Coverage::off;
};

/// One line on standard error.
void report_error(std::string_view text);

}  // namespace accelstat::ranges
