#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "collectors/amd/sqtt/shader_clock.hpp"
#include "collectors/amd/sqtt/summary.hpp"

namespace accelstat::sqtt {

/// Where a wave runs within its shader engine.
struct Place {
  unsigned array;  ///< 0 or 1
  unsigned unit;   ///< CU or WGP, below 16
  unsigned simd;   ///< below 4
  unsigned slot;   ///< below 32
};

/// Adds up the events of one trace, whichever chip's tokens they came from.
class Tally {
 public:
  void start_wave(Place place, std::uint64_t time);
  /// `issued` is empty unless the wave was traced. Instructions count only now, so that they and
  /// the cycles always cover the same waves.
  void end_wave(Place place, std::uint64_t time, const Instructions& issued);

  void mark_dispatch() { ++summary_.dispatches; }
  void lose_packet() { ++summary_.lost_packets; }
  ShaderClock& clock() { return clock_; }

  /// The totals, if the trace were to end here.
  [[nodiscard]] Summary summary() const;

 private:
  std::optional<std::uint64_t>& start_time(Place place);

  Summary summary_;
  ShaderClock clock_;
  std::uint64_t running_ = 0;
  std::array<std::optional<std::uint64_t>, std::size_t{2} * 16 * 4 * 32> start_times_{};
};

}  // namespace accelstat::sqtt
