#pragma once

#include "daemon/devices/snapshot.hpp"
#include "daemon/export/activity/activity.hpp"

namespace accelstat::activity {

/// How many of the busiest to keep.
struct Bounds {
  std::size_t processes;  ///< of an engine
  std::size_t threads;    ///< of an engine, shared by its processes
};

/// A short name for the workload that some labels give; empty for none.
std::string workload_in(const LabelSet& labels);

/// The engines of a device, from two of its snapshots.
std::vector<Engine> rates_between(const DeviceSnapshot& before, const DeviceSnapshot& after,
                                  Bounds bounds);

}  // namespace accelstat::activity
