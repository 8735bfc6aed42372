#pragma once

#include "collectors/source.hpp"

namespace accelstat::simulated {

/// Makes a machine with the Intel GPU of --demo in `folder`, and finds its real collectors. Throws
/// if it cannot.
Inventory scan_intel_machine(const std::filesystem::path& folder, Time now);

}  // namespace accelstat::simulated
