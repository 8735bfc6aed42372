#pragma once

#include <memory>

#include "collectors/collector.hpp"
#include "collectors/cuda/nvml.hpp"
#include "collectors/drm/gpu.hpp"
#include "collectors/feeds/socket/probe_hub.hpp"
#include "collectors/host.hpp"

/// GPUs under NVIDIA's own driver.
namespace accelstat::cuda {

inline constexpr std::string_view kName = "cuda";

struct Setup {
  Host host;
  drm::Gpu gpu;  ///< it has no nodes, so check_present() is not for it
  std::shared_ptr<feeds::ProbeHub> hub;
  std::shared_ptr<nvml::Session> session;
};

/// Estimates each process's busy time through NVML, and counts what the CUDA probes report.
Offer make_offer(const Setup& setup);

}  // namespace accelstat::cuda
