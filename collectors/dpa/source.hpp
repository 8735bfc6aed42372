#pragma once

#include "collectors/source.hpp"

namespace accelstat::dpa {

/// The DPA of NVIDIA BlueField and ConnectX cards.
extern const Source kSource;

}  // namespace accelstat::dpa
