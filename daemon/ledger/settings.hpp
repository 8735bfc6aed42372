#pragma once

#include <cstddef>

#include "collectors/model/level.hpp"
#include "common/base/clock.hpp"

namespace accelstat {

/// The series.* settings; docs/settings.md describes them.
struct SeriesSettings {
  std::size_t limit = 0;
  Level finest_level = Level::thread;
  Duration linger{};
  Duration warmup{};

  bool operator==(const SeriesSettings&) const = default;
};

}  // namespace accelstat
