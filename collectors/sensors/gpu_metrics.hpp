#pragma once

#include <cstdint>
#include <optional>

#include "common/base/bytes.hpp"
#include "common/base/result.hpp"

/// amdgpu's binary file gpu_metrics: see amd/include/kgd_pp_interface.h in Linux.
namespace accelstat::sensors {

/// Each figure is absent where the version has none that can be trusted.
struct GpuMetrics {
  bool is_integrated = false;
  std::optional<std::uint64_t> microjoules{};
  // The firmware ticks about once a millisecond, and these counts wrap.
  std::optional<std::uint32_t> ticks{};
  std::optional<std::uint32_t> ticks_at_power_limit{};
  std::optional<std::uint32_t> ticks_at_thermal_limit{};

  bool operator==(const GpuMetrics&) const = default;
};

/// Up to version 1.3 the energy has no stated unit, and it often stands still, so it is left out.
Result<GpuMetrics> parse_gpu_metrics(Bytes bytes);

}  // namespace accelstat::sensors
