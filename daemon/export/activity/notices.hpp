#pragma once

#include "daemon/export/activity/rates.hpp"

namespace accelstat::activity {

/// Why each stop and pause is in force.
using Holds = std::map<Target, std::string>;

/// What is wrong with a device, and with its figures.
std::vector<Notice> troubles_of(const DeviceView& view, const Device& device, const Holds& holds);

/// Who has memory on the device, or has reserved it, and has not worked since `earlier`.
std::vector<Notice> idle_holders(const Device& device, const DeviceSnapshot& earlier,
                                 const DeviceSnapshot& latest);

}  // namespace accelstat::activity
