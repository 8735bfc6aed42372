#pragma once

#include <rapidcheck.h>

#include <cstdlib>

#include "tests/support/test.hpp"

namespace accelstat::test {

/// Checks a RapidCheck property from a fixed seed. RC_PARAMS="seed=N max_success=N" overrides it.
template <class Property>
void check_property(Property property) {
  ::setenv("RC_PARAMS", "seed=20240229 max_success=200", 0);
  REQUIRE(rc::check(property));
}

}  // namespace accelstat::test
