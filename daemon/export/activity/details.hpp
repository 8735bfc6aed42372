#pragma once

#include "daemon/export/activity/rates.hpp"

namespace accelstat::activity {

/// See Device::vitals.
std::map<std::string, double> vitals_of(const DeviceSnapshot& device);

/// Empty for a device that has no energy. The workloads are the `most` that drew the most.
Power power_between(const DeviceSnapshot& before, const DeviceSnapshot& after, std::size_t most);

/// The `most` busiest.
std::vector<Usage> kernels_between(const DeviceSnapshot& before, const DeviceSnapshot& after,
                                   std::size_t most);

}  // namespace accelstat::activity
