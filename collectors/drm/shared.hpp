#pragma once

#include <cstdint>
#include <set>
#include <string_view>

#include "collectors/drm/job_history.hpp"
#include "collectors/host/proc/owners.hpp"

namespace accelstat::drm {

/// What the collectors of one GPU have in common. Only its thread touches it.
struct Shared {
  explicit Shared(const Host& host) : owners(host) {}

  host::Owners owners;
  JobHistory history;
  /// All that fdinfo has counted on the render and compute engines.
  std::uint64_t graphics_ns = 0;
  /// The pids that kfd last saw with this GPU open.
  std::set<std::uint64_t> rocm_processes;
};

/// Whether the OA unit's busy cycles cover the engine.
inline bool runs_shaders(std::string_view engine) {
  return engine == "render" || engine == "compute";
}

}  // namespace accelstat::drm
