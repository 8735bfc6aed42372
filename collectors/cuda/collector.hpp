#pragma once

#include <memory>

#include "collectors/collector.hpp"
#include "collectors/cuda/nvml.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/host/sysfs/gpu.hpp"

/// GPUs under NVIDIA's own driver.
namespace accelstat::cuda {

inline constexpr std::string_view kName = "cuda";

struct Setup {
  Host host;
  host::Gpu gpu;  ///< it has no nodes, so check_present() is not for it
  std::shared_ptr<host::ProbeHub> hub;
  std::shared_ptr<nvml::Session> session;
};

/// Estimates each process's busy time through NVML, and counts what the CUDA probes report.
Offer make_offer(const Setup& setup);

}  // namespace accelstat::cuda
