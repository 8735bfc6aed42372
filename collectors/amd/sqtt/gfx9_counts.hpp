#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "collectors/amd/sqtt/tokens.hpp"

namespace accelstat::sqtt {

/// A lane is a SIMD and a slot of the traced CU, numbered as INST tokens number them.
constexpr std::size_t kLanes = 64;
constexpr unsigned lane_of(unsigned simd, unsigned slot) { return (simd << 4U) | slot; }

/// The low bit of each slot's pair in an ISSUE token.
constexpr std::uint32_t kSlotBits = 0x5555500;

/// The lane of the lowest of these slots, of an ISSUE token.
constexpr unsigned first_lane(std::uint64_t token, std::uint64_t slots) {
  return lane_of(field<5, 6>(token), static_cast<unsigned>(std::countr_zero(slots) - 8) / 2);
}

/// What the plain tokens of gfx9 add to, and depend on.
struct Gfx9Counts {
  /// In an ISSUE token, a slot's pair of 3 is an immediate.
  void add_immediates(std::uint64_t token) {
    for (auto left = (token >> 1U) & token & kSlotBits; left != 0; left &= left - 1) {
      ++immediates[first_lane(token, left)];
    }
  }

  std::uint64_t time = 0;
  /// For each SIMD: the slots whose latest instruction is a message, as an ISSUE token has them.
  std::array<std::uint32_t, 4> after_message{};
  /// INST tokens by their bits 5 to 15: the class, then the lane.
  std::array<std::uint64_t, 2048> issued{};
  std::array<std::uint64_t, kLanes> immediates{};
};

}  // namespace accelstat::sqtt
