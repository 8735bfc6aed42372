#pragma once

#include <functional>

#include "collectors/collector.hpp"
#include "common/base/clock.hpp"

namespace accelstat::simulated {

/// A made-up AMD GPU with made-up users. Its traces are generated, then decoded like any others.
Offer amd_gpu();

}  // namespace accelstat::simulated
