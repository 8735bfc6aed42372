#pragma once

#include <span>
#include <string>

#include "daemon/devices/snapshot.hpp"

namespace accelstat::cli {

/// The devices' totals for a person to read: each process, with its threads below it.
std::string totals_table(std::span<const DeviceView> devices);

}  // namespace accelstat::cli
