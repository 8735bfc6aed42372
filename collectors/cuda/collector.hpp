#pragma once

#include <memory>

#include "collectors/collector.hpp"
#include "collectors/cuda/nvml.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/host/sysfs/gpu.hpp"

namespace accelstat::cuda {

inline constexpr std::string_view kName = "cuda";

struct Setup {
  Host host;
  host::SysfsDevice gpu;
  std::shared_ptr<nvml::Session> session;
  std::optional<unsigned> minor{};  ///< the N of /dev/nvidiaN
};

/// Estimates each process's busy time and reads its memory through NVML, and counts what the CUDA
/// probes report.
Offer make_offer(const Setup& setup);

}  // namespace accelstat::cuda
