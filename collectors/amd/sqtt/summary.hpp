#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/counts.hpp"

namespace accelstat::sqtt {

/// The instruction categories of AMD's decoder.
enum class Kind : std::uint8_t {
  smem,
  salu,
  vmem,
  flat,
  lds,
  valu,
  jump,
  next,
  immed,
  context,
  message,
  bvh,
};

inline constexpr std::array<std::string_view, 12> kKindNames{"smem",  "salu",    "vmem",    "flat",
                                                             "lds",   "valu",    "jump",    "next",
                                                             "immed", "context", "message", "bvh"};

using Instructions = Counts<Kind, kKindNames.size()>;

/// What one shader engine's trace adds up to. Times are in shader clocks.
struct Summary {
  /// Dispatch marks. Every shader engine sees each dispatch, so these do not add across engines.
  std::uint64_t dispatches = 0;

  /// Waves that started anywhere on the engine, and the lifetimes of those that also ended.
  std::uint64_t waves = 0;
  std::uint64_t wave_cycles = 0;

  /// Whole waves whose instructions were traced, their lifetimes, and those instructions.
  std::uint64_t sampled_waves = 0;
  std::uint64_t cycles = 0;
  Instructions instructions;

  std::uint64_t lost_packets = 0;
  std::uint64_t unfinished_waves = 0;  ///< a start with no end
  std::uint64_t unstarted_waves = 0;   ///< an end with no start

  /// Absent where the trace has fewer than two realtime records.
  std::optional<double> shader_hertz;

  bool operator==(const Summary&) const = default;
};

/// All of its plain counts.
inline constexpr std::array kSummaryCounts{&Summary::dispatches,       &Summary::waves,
                                           &Summary::wave_cycles,      &Summary::sampled_waves,
                                           &Summary::cycles,           &Summary::lost_packets,
                                           &Summary::unfinished_waves, &Summary::unstarted_waves};

/// A month of one wave's time. A trace that claims more is garbage.
inline constexpr std::uint64_t kMostCycles = std::uint64_t{1} << 53U;

}  // namespace accelstat::sqtt
