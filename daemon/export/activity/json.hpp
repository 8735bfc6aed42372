#pragma once

#include <nlohmann/json.hpp>

#include "daemon/export/activity/activity.hpp"

namespace accelstat::activity {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Figure, value, is_exact)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usage, id, name, workload, figures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Process, id, name, workload, figures, parts, more)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Engine, name, figures, parts, more)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Collector, name, state, methods, denials)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Device, id, vendor, model, driver, simulated, collectors,
                                   seconds, engines)

}  // namespace accelstat::activity
