#pragma once

#include <span>
#include <string>

#include "daemon/devices/snapshot.hpp"

namespace accelstat::cli {

/// The devices' totals, in the form that docs/sqtt.md gives.
std::string totals_json(std::span<const DeviceView> devices);

}  // namespace accelstat::cli
