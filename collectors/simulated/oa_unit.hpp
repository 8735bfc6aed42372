#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "collectors/drm/oa/platform.hpp"

namespace accelstat::simulated {

/// The counters of an OA unit, and the reports that it writes. It shares no layout with the
/// decoder.
struct OaUnit {
  enum class Cause : std::uint8_t { timer, context_switch };

  static constexpr std::uint32_t kIdle = 0;
  static constexpr std::uint64_t kInstructionsPerCycle = 3;

  /// Sets every counter a little short of its wrap.
  void reset(oa::Generation of);
  /// The GPU runs for `clocks` cycles, of which it is `busy` for some.
  void run(std::uint64_t clocks, std::uint64_t busy);
  /// As the hardware writes it.
  [[nodiscard]] std::string report(Cause cause) const;
  /// As i915 passes it on, in a record.
  [[nodiscard]] std::string sample(Cause cause) const;

  oa::Generation generation;
  std::uint32_t context;
  /// The counters that count these; past the last for none. From Xe2 on they are programmed.
  std::size_t busy_counter, instruction_counter;

  std::uint64_t time, clock;
  std::array<std::uint64_t, 64> counters;  ///< A or PEC
  std::array<std::uint64_t, 16> b_and_c;
};

/// A record of i915's, or of its recorder's.
std::string oa_record(std::uint32_t type, std::string_view payload = {});

/// i915's answer to the topology query: one slice, with 16 EUs in each subslice.
std::string i915_topology(std::uint8_t subslice_mask);

}  // namespace accelstat::simulated
