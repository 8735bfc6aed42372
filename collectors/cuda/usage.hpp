#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "collectors/cuda/nvml_interface.hpp"
#include "common/base/result.hpp"

namespace accelstat::nvml {

/// The parts of a GPU that work side by side.
enum Unit : std::uint8_t { kSm, kEncoder, kDecoder };
inline constexpr std::array kUnits{kSm, kEncoder, kDecoder};

/// What NVML says of one GPU since some date.
struct Usage {
  /// By unit; absent where the driver keeps none.
  std::array<std::optional<std::vector<DeviceSample>>, kUnits.size()> samples{};
  /// The multiprocessors' latest percentage. It is read only if they have no samples.
  std::optional<std::uint32_t> latest_percent{};
  Result<std::vector<ProcessSample>> processes{};
};

}  // namespace accelstat::nvml
