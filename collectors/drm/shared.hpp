#pragma once

#include <string_view>

#include "collectors/drm/activity.hpp"
#include "collectors/feeds/proc/owners.hpp"

namespace accelstat::drm {

/// What the collectors of one GPU have in common. Only its thread touches it.
struct Shared {
  explicit Shared(const Host& host) : owners(host) {}

  feeds::Owners owners;
  Activity activity;
};

/// Whether the OA unit's busy cycles cover the engine.
inline bool runs_shaders(std::string_view engine) {
  return engine == "render" || engine == "compute";
}

}  // namespace accelstat::drm
