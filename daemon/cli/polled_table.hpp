#pragma once

#include <string>

#include "daemon/devices/snapshot.hpp"

namespace accelstat::cli {

/// Each process's usage, energy and peak of memory. A polled device has too many other figures for
/// a table, and leaves them to the other formats.
std::string polled_table(const DeviceSnapshot& device);

}  // namespace accelstat::cli
