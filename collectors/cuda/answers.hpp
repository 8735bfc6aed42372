#pragma once

#include "collectors/cuda/nvml.hpp"
#include "collectors/host/tape/taped.hpp"

/// NVML's answers, as a tape holds them.
namespace accelstat::nvml {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gpu, model, address, uuid, minor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProcessSample, pid, date, sm, encoder, decoder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceSample, date, percent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usage, samples, latest_percent, processes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryUse, used, capacity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Holder, pid, instance, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Activity, busy, cores, tensor, is_too_soon, implausible)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placement, profile, start)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Power, millijoules, milliwatts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Vitals, degrees, megahertz, corrected, uncorrected, throttled_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ComputeInstance, uuid, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Instance, id, share, compute_instances, placement, memory,
                                   activity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reading, answer, xids, power, vitals, is_mig, holders, memory,
                                   usage, activity, instances)

}  // namespace accelstat::nvml
