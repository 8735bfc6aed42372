#pragma once

#include <memory>

#include "collectors/collector.hpp"

namespace accelstat::simulated {

/// Stands for the ROCm probe on a GpuNode: it makes thread traces, which the real decoder reads.
std::unique_ptr<Collector> make_amd_tracer();

}  // namespace accelstat::simulated
