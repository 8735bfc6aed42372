#pragma once

#include "collectors/source.hpp"

namespace accelstat::allocations {

/// What Kubernetes and Slurm have reserved of the other sources' GPUs.
extern const Source kSource;

}  // namespace accelstat::allocations
