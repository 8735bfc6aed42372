#pragma once

#include "collectors/source.hpp"

namespace accelstat::amd {

/// What ROCm does on AMD GPUs: kfd and sqtt.
extern const Source kSource;

}  // namespace accelstat::amd
