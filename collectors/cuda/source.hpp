#pragma once

#include "collectors/source.hpp"

namespace accelstat::cuda {

/// GPUs under NVIDIA's own driver.
extern const Source kSource;

}  // namespace accelstat::cuda
