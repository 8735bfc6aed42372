#pragma once

#include <optional>
#include <span>

#include "collectors/cuda/reading.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "collectors/model/aliases.hpp"

/// What schedulers call NVIDIA's GPUs. docs/reference.md says who uses each name.
namespace accelstat::cuda {

/// `minor` is the N of /dev/nvidiaN.
Aliases aliases_of(const host::SysfsDevice& gpu, std::optional<unsigned> minor);
Aliases aliases_of(const host::SysfsDevice& gpu, std::optional<unsigned> minor,
                   std::span<const nvml::Instance> instances);

}  // namespace accelstat::cuda
