#pragma once

#include <memory>
#include "collectors/source.hpp"

namespace accelstat::simulated {

/// Finds the Intel GPU of --demo: the real collectors, on a machine of files in the scratch folder.
/// Writing those is no work for the event loop.
std::unique_ptr<Scanner> make_intel_scanner(const Host& host);

}  // namespace accelstat::simulated
