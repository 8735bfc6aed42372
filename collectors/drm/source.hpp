#pragma once

#include "collectors/source.hpp"

namespace accelstat::drm {

/// GPUs and NPUs under the kernel's Direct Rendering Manager: fdinfo, jobs, npu and oa.
extern const Source kSource;

}  // namespace accelstat::drm
