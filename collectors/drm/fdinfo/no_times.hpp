#pragma once

#include "collectors/host/sysfs/gpu.hpp"
#include "common/base/result.hpp"

namespace accelstat::fdinfo {

/// Why the clients of this GPU show no busy times, and what would help.
Error explain_no_times(const host::Gpu& gpu);

}  // namespace accelstat::fdinfo
