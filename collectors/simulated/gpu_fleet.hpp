#pragma once

#include "collectors/source.hpp"

namespace accelstat::simulated {

/// Makes a GpuNode in `folder`, and finds its devices with the real sources. Throws if it cannot.
Inventory scan_gpu_node(const std::filesystem::path& folder, Time now);

/// Whether any collector of those devices is on.
bool wants_gpu_node(const OptionValues& values);

}  // namespace accelstat::simulated
