#pragma once

#include <cstdint>

/// Values of doca_error_t, from DOCA's API reference.
namespace accelstat::simulated::doca {

inline constexpr std::uint32_t kSuccess = 0;
inline constexpr std::uint32_t kInUse = 3;
inline constexpr std::uint32_t kNotSupported = 4;
inline constexpr std::uint32_t kInvalidValue = 6;
inline constexpr std::uint32_t kNoMemory = 7;
inline constexpr std::uint32_t kNotConnected = 14;
inline constexpr std::uint32_t kNotFound = 16;
inline constexpr std::uint32_t kBadState = 18;
inline constexpr std::uint32_t kOperatingSystem = 20;
inline constexpr std::uint32_t kDriver = 21;

}  // namespace accelstat::simulated::doca
