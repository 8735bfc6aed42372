#pragma once

#include "collectors/collector.hpp"
#include "collectors/sensors/hwmon.hpp"

namespace accelstat::sensors {

inline constexpr std::string_view kName = "sensors";

struct Setup {
  host::Gpu gpu;
  Hwmon hwmon;
};

/// The energy and vitals of one of AMD's or Intel's GPUs.
Offer make_offer(const Setup& setup);

}  // namespace accelstat::sensors
