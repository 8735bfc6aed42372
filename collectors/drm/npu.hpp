#pragma once

#include <string_view>

#include "collectors/collector.hpp"
#include "collectors/host/sysfs/gpu.hpp"

namespace accelstat::npu {

inline constexpr std::string_view kName = "npu";
inline constexpr std::string_view kDriver = "intel_vpu";

/// The busy time of Intel's NPU. Its driver keeps one total, and names no process.
Offer make_offer(const host::Gpu& npu);

}  // namespace accelstat::npu
