#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace accelstat {

/// How deep a JSON text nests. Ask before parsing: each level of one byte takes some 80 in memory.
inline std::ptrdiff_t json_depth(std::string_view text) {
  std::ptrdiff_t depth = 0;
  std::ptrdiff_t deepest = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') is_in_string = !is_in_string;
    if (text[at] == '\\') {
      ++at;
    } else if (!is_in_string && (text[at] == '[' || text[at] == '{')) {
      deepest = std::max(deepest, ++depth);
    } else if (!is_in_string && (text[at] == ']' || text[at] == '}')) {
      --depth;
    }
  }
  return deepest;
}

}  // namespace accelstat
