#pragma once

#include <string>
#include <string_view>

namespace accelstat::drm {

/// The `engine` label for the kernel's name of a ring, or of a class of them.
std::string engine_named(std::string_view name);

/// Whether the OA unit's busy cycles cover the engine.
inline bool runs_shaders(std::string_view engine) {
  return engine == "render" || engine == "compute";
}

}  // namespace accelstat::drm
