#pragma once

#include "collectors/source.hpp"

namespace accelstat::ranges {

/// Application ranges, on the device `host`.
extern const Source kSource;

}  // namespace accelstat::ranges
