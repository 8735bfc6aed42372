#pragma once

#include "daemon/export/activity/rates.hpp"

namespace accelstat::activity {

/// Fills in the device's summary and who is waiting, and gives its processes their memory.
void summarize(Device& device, const DeviceSnapshot& snapshot);

}  // namespace accelstat::activity
