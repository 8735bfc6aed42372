#pragma once

#include <nlohmann/json.hpp>

#include "daemon/export/activity/activity.hpp"

namespace accelstat::activity {

// An older daemon, which runs until it is restarted, sends fewer keys.
// NOLINTBEGIN(misc-const-correctness): in the macros
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Figure, value, is_exact, is_self_reported)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Notice, kind, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usage, id, name, workload, figures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Process, id, name, workload, figures, parts, more)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Holder, id, name, workload, bytes, peak_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pool, name, partition, bytes, parts, more)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Allocation, workload, partition, shares)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Engine, name, partition, figures, parts, more)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Collector, name, state, methods, denials, missing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Device, id, vendor, model, driver, simulated,
                                                collectors, seconds, engines, uuid, index,
                                                is_present, memory, allocations, power, vitals,
                                                kernels, summary, waiting, notices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, name, devices, notices)
// NOLINTEND(misc-const-correctness)

}  // namespace accelstat::activity
