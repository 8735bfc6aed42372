#pragma once

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.hpp"
#include "tests/support/files.hpp"

namespace accelstat::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// Good inputs to begin from.
  Seeds (*seeds)();
  /// A finding is a crash, an exception, or a call of require() that fails.
  void (*run)(std::string_view input);
};

std::vector<Target> device_targets();
std::vector<Target> intel_targets();
std::vector<Target> probe_targets();
/// Of what people write, and the files of the machine.
std::vector<Target> text_targets();

inline void require(bool holds) {
  if (!holds) std::abort();
}

const test::fs::path& scratch();
/// Replaces a file below scratch(), and returns its path.
test::fs::path put(const std::string& name, std::string_view bytes);

inline File file_of(std::string_view bytes) {
  return File::open(put("input", bytes), Links::refuse).value();
}
inline bool go_on(std::size_t /*bytes*/) { return true; }

}  // namespace accelstat::fuzz
