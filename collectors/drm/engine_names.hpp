#pragma once

#include <string>
#include <string_view>

namespace accelstat::drm {

/// A ring's name goes on with its number: gfx_0.0.0, sdma1, vcn_enc_0.0.
inline std::string_view stem_of(std::string_view ring) {
  return ring.substr(0, ring.find_first_of("_0123456789"));
}

/// The `engine` label for the kernel's name of a ring, or of a class of them.
std::string engine_named(std::string_view name);

/// Whether the OA unit's busy cycles cover the engine.
inline bool runs_shaders(std::string_view engine) {
  return engine == "render" || engine == "compute";
}

}  // namespace accelstat::drm
