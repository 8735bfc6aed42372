#pragma once

#include <stdexcept>

#include "common/base/result.hpp"

namespace accelstat::test {

/// What value() is to other results: it throws the error.
inline void must(const Result<void>& result) {
  if (!result) throw std::runtime_error{result.error().message};
}

}  // namespace accelstat::test
