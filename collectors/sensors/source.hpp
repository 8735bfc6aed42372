#pragma once

#include "collectors/source.hpp"

namespace accelstat::sensors {

/// The energy and vitals that sysfs gives of the other sources' GPUs.
extern const Source kSource;

}  // namespace accelstat::sensors
