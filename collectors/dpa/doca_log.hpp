#pragma once

#include <string>

#include "common/base/library.hpp"

/// DOCA's status codes say little, and its own log has the cause. That log is silent unless a
/// program asks for it.
namespace accelstat::dpa {

/// From now on DOCA's warnings and errors are kept for take_doca_log(), if this DOCA allows it.
void capture_doca_log(const FindSymbol& find);

/// What DOCA has written on this thread since the last call, as one line.
std::string take_doca_log();

}  // namespace accelstat::dpa
