#pragma once

#include <array>
#include <string>
#include <string_view>

#include "collectors/collector.hpp"

namespace accelstat {

inline constexpr std::array<std::string_view, 1> kCapacityLabels{"engine"};
inline constexpr Gauge kCapacity{
    "engine_capacity", kCapacityLabels,
    "Engines in a class, as the driver states it: the busy seconds that one second can hold."};

/// For an engine whose figure is the time in which anything ran on it.
inline void set_capacity_of_one(Sink& sink, std::string_view engine) {
  sink.set(kCapacity, {{{std::string{engine}}, 1}});
}

}  // namespace accelstat
