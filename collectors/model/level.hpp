#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace accelstat {

/// From the coarsest to the finest.
enum class Level : std::uint8_t { device, workload, process, thread };

inline constexpr std::array kLevels{Level::device, Level::workload, Level::process, Level::thread};
inline constexpr std::array<std::string_view, 4> kLevelNames{"device", "workload", "process",
                                                             "thread"};

constexpr std::string_view name_of(Level level) {
  return kLevelNames.at(static_cast<std::size_t>(level));
}

}  // namespace accelstat
