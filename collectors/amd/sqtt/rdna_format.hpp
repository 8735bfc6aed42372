#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "collectors/amd/sqtt/summary.hpp"

namespace accelstat::sqtt::rdna {

/// The tokens that take more than adding their time and their instruction.
enum class Type : std::uint8_t {
  plain,
  undefined,
  immediates,
  wave_start,
  long_wave_start,
  wave_end,
  timestamp,
  misc,
  register_write,
  register_init,
  time_only,  ///< like plain, but too long for a Stride
};

constexpr std::size_t kSlots = 32;

/// Ops 0 to 255 are those of INST tokens. These follow them.
constexpr std::size_t kValuOp = 256;
constexpr std::size_t kImmediateOp = 257;
constexpr std::size_t kNoOp = 258;  ///< for tokens that are no instruction
constexpr std::size_t kOps = 259;

/// All that a token's first byte tells.
struct Shape {
  std::uint8_t bits = 8;
  Type type = Type::undefined;

  /// Clocks since the token before: delta + (token >> delta_shift & delta_mask).
  std::uint8_t delta = 0;
  std::uint8_t delta_shift = 0;
  std::uint16_t delta_mask = 0;

  /// The instruction, as op x kSlots + slot: cell + (token >> cell_shift & cell_mask).
  std::uint16_t cell = kNoOp * kSlots;
  std::uint16_t cell_mask = 0;
  std::uint8_t cell_shift = 0;

  bool operator==(const Shape&) const = default;
};

/// As many plain tokens as the next kStrideKey bits tell the length of, read as one. Only the last
/// may be an instruction. The fields are those of a Shape.
struct alignas(8) Stride {
  std::uint8_t delta = 0;
  std::uint8_t delta_shift = 0;
  std::uint8_t delta_mask = 0;
  std::uint8_t cell_shift = 0;
  std::uint16_t cell = kNoOp * kSlots;
  std::uint16_t cell_mask = 0;
};

constexpr unsigned kStrideKey = 12;

struct Format {
  std::array<Shape, 256> shapes;
  std::array<Stride, 1U << kStrideKey> strides;
  /// Their lengths, or 0 if the first token is not plain. Each stride waits for the length of the
  /// last, so these stand apart, where they are found sooner.
  std::array<std::uint8_t, 1U << kStrideKey> stride_bits;
  std::array<std::optional<Kind>, kOps> kinds;
};

/// The format of gfx10, gfx11 or gfx12, by that number.
const Format& format_of(unsigned gfx);

}  // namespace accelstat::sqtt::rdna
