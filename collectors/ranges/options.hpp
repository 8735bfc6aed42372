#pragma once

#include <string_view>

namespace accelstat::ranges {

inline constexpr std::string_view kName = "ranges";

struct Options {
  bool enabled = true;
  bool takes_markers = true;
};

}  // namespace accelstat::ranges
