#pragma once

#include "daemon/control/protocol.hpp"
#include "daemon/control/suspensions.hpp"

namespace accelstat::control {

/// Those of `known` that a request means, by its devices, its vendor and its collector.
Result<Targets> select_targets(const Request& request, Targets known, const Directory& directory);

}  // namespace accelstat::control
