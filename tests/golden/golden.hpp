#pragma once

#include <cstdlib>
#include <string>

#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

/// Compares `text` with a file in tests/golden/expected. ACCELSTAT_UPDATE_GOLDEN=1 rewrites it.
inline void check_golden(const std::string& name, const std::string& text) {
  const fs::path path = source_dir() / "tests/golden/expected" / name;
  if (std::getenv("ACCELSTAT_UPDATE_GOLDEN") != nullptr) write_file(path, text);
  INFO(path);
  REQUIRE_FALSE(text.empty());
  CHECK(text == contents(path));
}

}  // namespace accelstat::test
