#pragma once

#include <string>

namespace accelstat::simulated {

/// The values side by side, with no padding between them.
template <class... Values>
std::string bytes_of(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

}  // namespace accelstat::simulated
