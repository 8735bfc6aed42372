#pragma once

#include <cstdint>
#include <string>

#include "collectors/amd/sqtt/summary.hpp"

namespace accelstat::simulated {

/// One dispatch on one shader engine.
struct TracedKernel {
  unsigned gfx = 9;  ///< 9 to 12
  unsigned waves = 32;
  /// Of each wave on the traced unit, about; at least 1.
  unsigned instructions = 50;
  std::uint64_t seed = 1;
};

struct Trace {
  std::string bytes;
  /// The generator's own record of what it wrote.
  sqtt::Summary truth;
};

/// The shader clock of every generated trace.
inline constexpr double kShaderHertz = 2e9;

/// Runs a made-up kernel and writes the tokens that the chip would. It shares no table with the
/// decoder, so that each checks the other.
Trace generate_trace(const TracedKernel& kernel);

}  // namespace accelstat::simulated
