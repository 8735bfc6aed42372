#pragma once

#include "base/result.hpp"
#include "collectors/drm/gpu.hpp"

namespace accelstat::fdinfo {

/// Why the clients of this GPU show no busy times, and what would help.
Error explain_no_times(const drm::Gpu& gpu);

}  // namespace accelstat::fdinfo
