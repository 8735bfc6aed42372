#pragma once

#include <exception>

#include "common/base/result.hpp"

namespace accelstat {

/// Turns an exception into an error: one bad device must not end the others.
template <class Call>
Result<void> guarded(Call call) {
  try {
    return call();
  } catch (const std::exception& error) {
    return fail(Reason::failed, "unexpected error: {}", error.what());
  }
}

}  // namespace accelstat
