#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>

#include "tests/support/eventually.hpp"

namespace accelstat::test {

inline auto has(const std::string& part) {
#if __has_include(<catch2/catch_test_macros.hpp>)
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

/// `if (lacks(found, "what")) return;` skips a test and says why. In CI, it fails the test.
inline bool lacks(bool found, const std::string& what) {
  if (found) return false;
  if (std::getenv("ACCELSTAT_NO_SKIPS") != nullptr) FAIL("this test needs " << what);
  std::printf("SKIPPED: needs %s\n", what.c_str());
  return true;
}

}  // namespace accelstat::test
