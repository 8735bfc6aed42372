#pragma once

#include <cstddef>
#include <cstdint>

#include "collectors/model/level.hpp"
#include "common/base/clock.hpp"

namespace accelstat {

/// The series.* settings; docs/configuration.md describes them.
struct SeriesSettings {
  /// For a command, which keeps every series.
  static constexpr std::size_t kNoLimit = SIZE_MAX / 2;

  std::size_t limit = 0;
  Level finest_level = Level::thread;
  Duration linger{};
  Duration warmup{};

  bool operator==(const SeriesSettings&) const = default;
};

}  // namespace accelstat
