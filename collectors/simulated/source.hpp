#pragma once

#include "collectors/source.hpp"

namespace accelstat::simulated {

/// The made-up devices of --demo.
extern const Source kSource;

}  // namespace accelstat::simulated
