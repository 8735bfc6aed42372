#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace accelstat::sqtt {

/// What the plain tokens of gfx9 add to, and depend on.
struct Gfx9Counts {
  std::uint64_t time = 0;
  /// For each SIMD: the slots whose latest instruction is a message, as an ISSUE token has them.
  std::array<std::uint64_t, 4> after_message{};
  /// INST tokens by their bits 5 to 15: the class, then the lane.
  std::array<std::uint64_t, 2048> issued{};
};

/// Does what Gfx9Reader::read_plain() does, 32 words at a time. Returns the place of the first
/// token that it has left alone: one that needs more, or one near `limit`.
std::size_t skim_gfx9_with_avx2(const char* bytes, std::size_t at, std::size_t limit,
                                Gfx9Counts& counts);

}  // namespace accelstat::sqtt
