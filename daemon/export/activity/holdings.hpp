#pragma once

#include "daemon/export/activity/rates.hpp"

namespace accelstat::activity {

/// Whether a workload with no usage is known to have been idle, as in the recording rules.
bool sees_all_work(const DeviceSnapshot& device);

/// A device's memory, with the `most` processes that hold the most of each pool.
std::vector<Pool> memory_in(const DeviceSnapshot& device, std::size_t most);

/// The workloads that had a share of a device between two snapshots: the first `most`, by name.
std::vector<Allocation> allocations_between(const DeviceSnapshot& before,
                                            const DeviceSnapshot& after, std::size_t most);

}  // namespace accelstat::activity
