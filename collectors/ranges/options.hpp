#pragma once

#include <string_view>

namespace accelstat::ranges {

inline constexpr std::string_view kName = "ranges";
/// The device of all ranges.
inline constexpr std::string_view kHost = "host";

struct Options {
  bool enabled = true;
  bool takes_markers = true;

  bool operator==(const Options&) const = default;
};

}  // namespace accelstat::ranges
