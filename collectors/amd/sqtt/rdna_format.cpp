// The token and instruction tables of gfx10, gfx11 and gfx12. The figures are those of AMD's
// rocprof-trace-decoder (source/gfx10 to gfx12); the two EXEC tokens are known from tinygrad.

#include "collectors/amd/sqtt/rdna_format.hpp"

#include <initializer_list>
#include <string_view>

namespace accelstat::sqtt::rdna {
namespace {

/// Numbers from `first` to `last`, both included.
struct Range {
  Range(unsigned only) : first(only), last(only) {}  // NOLINT(*-explicit-*): for lists
  Range(unsigned from, unsigned to) : first(from), last(to) {}
  unsigned first;
  unsigned last;
};

std::uint16_t mask_of(Range bits) {
  return static_cast<std::uint16_t>((2U << (bits.last - bits.first)) - 1);
}

Shape timeless(unsigned bits, Type type) {
  return {.bits = static_cast<std::uint8_t>(bits), .type = type};
}

Shape token(unsigned bits, Range delta, Type type = Type::plain) {
  const bool awkward = bits > 32;
  Shape shape = timeless(bits, type == Type::plain && awkward ? Type::time_only : type);
  shape.delta_shift = static_cast<std::uint8_t>(delta.first);
  shape.delta_mask = mask_of(delta);
  return shape;
}

Shape short_time() {
  Shape shape = token(8, {4, 7});
  shape.delta = 4;
  return shape;
}

/// `cell` is where the slot lies and, just above it, the op, if the token has one.
Shape instruction(Range delta, Range cell, std::size_t first_op = 0) {
  Shape shape = token(cell.last + 1, delta);
  shape.cell = static_cast<std::uint16_t>(first_op * kSlots);
  shape.cell_shift = static_cast<std::uint8_t>(cell.first);
  shape.cell_mask = mask_of(cell);
  return shape;
}

std::array<Shape, 256> shapes_of(unsigned gfx) {
  std::array<Shape, 256> shapes{};
  const auto set = [&](std::string_view low_bits, Shape shape) {
    std::size_t value = 0;
    for (const char bit : low_bits) value = (value * 2) + (bit == '1' ? 1 : 0);
    for (; value < 256; value += std::size_t{1} << low_bits.size()) {
      shapes.at(value) = shape;
    }
  };
  const bool gfx12 = gfx == 12;

  set("010", gfx12 ? instruction({3, 5}, {7, 19}) : instruction({4, 6}, {8, 19}));
  set("011", instruction({3, 5}, {7, 11}, kValuOp));
  set("1101", instruction({4, 6}, {7, 11}, kImmediateOp));
  set("00100", token(24, {5, 7}, Type::immediates));
  set("01100", token(32, {5, 6}, Type::wave_start));
  set("11100", token(gfx12 ? 40 : 48, {5, 6}, Type::long_wave_start));
  set("10101", token(20, {5, 7}, Type::wave_end));
  set("1000", short_time());
  set("0000001", timeless(gfx == 11 ? 48 : 64, Type::timestamp));
  set("1010001", token(24, {7, 15}, Type::misc));
  set("1001", token(64, {4, 6}, Type::register_write));
  set("1110001", token(64, {7, 9}, Type::register_init));

  // The rest only add their time.
  set("0000", timeless(4, Type::plain));               // NOP
  set("0010001", timeless(64, Type::time_only));       // HEADER
  set("1110", token(8, {4, 5}));                       // ALU_EXEC
  set("1111", token(8, {4, 5}));                       // VMEM_EXEC
  set("10100", token(24, {5, 7}));                     // WAVE_READY
  set("00101", token(gfx12 ? 24 : 20, {5, 7}));        // WAVE_ALLOC
  set("0100001", token(gfx12 ? 72 : 64, {8, 10}));     // NEW_PC
  set("0110001", token(gfx == 10 ? 64 : 48, {7, 8}));  // UTIL
  set("01100001", token(24, {8, 10}));                 // EVENT
  set("11100001", token(32, {8, 10}));                 // EVENT_SYNC
  if (gfx12) {
    set("0000110", token(56, {7, 9}));  // SHADERDATA
    set("1000110", token(32, {7, 9}));  // SHADERDATA_SHORT
    set("1100110", token(24, {7, 9}));  // POPCOUNT, one value
    set("010110", token(48, {6, 8}));   // POPCOUNT, three values
  } else {
    set("00110", token(52, {5, 7}));  // SHADERDATA
    set("10110", token(28, {5, 7}));  // SHADERDATA_SHORT
  }
  return shapes;
}

/// The ops left out are mostly the memory work of the neighbouring SIMD.
std::array<std::optional<Kind>, kOps> kinds_of(unsigned gfx) {
  std::array<std::optional<Kind>, kOps> kinds{};
  kinds[kValuOp] = Kind::valu;
  kinds[kImmediateOp] = Kind::immed;
  const auto set = [&](Kind kind, std::initializer_list<Range> ranges) {
    for (const Range ops : ranges) {
      for (unsigned op = ops.first; op <= ops.last; ++op) kinds.at(op) = kind;
    }
  };

  set(Kind::salu, {0, 5, 7});
  set(Kind::smem, {1, 2});
  set(Kind::jump, {3});
  set(Kind::next, {4});
  set(Kind::context, {6, 8});
  set(Kind::message, {9});
  set(Kind::valu, {{10, 15}, 18});
  set(Kind::immed, {19});
  set(Kind::flat, {gfx == 10 ? Range{30, 34} : Range{28, 32}});
  set(Kind::vmem, {{gfx == 10 ? 35U : 33U, 40}, {47, 66}, {68, 78}});
  set(Kind::lds, {{41, 46}, 110, 111});
  set(Kind::bvh, {{103, 106}});
  if (gfx <= 11) {
    set(Kind::salu, {112, 113});
    set(Kind::valu, {16, 17});
  }
  if (gfx >= 11) {
    set(Kind::salu, {114});
    set(Kind::valu, {115, 116});
    set(gfx == 11 ? Kind::lds : Kind::bvh, {118});
  }
  if (gfx == 12) {
    set(Kind::salu, {{135, 137}, 152, 155, 156});
    set(Kind::smem, {150, 151});
    set(Kind::message, {122, 138});
    set(Kind::valu, {{140, 143}, 146, 147, 153});
    set(Kind::vmem, {{222, 255}});
    set(Kind::bvh, {121});
  }
  return kinds;
}

/// The shape that the low `known` bits of `key` tell, whatever the others are; else null.
const Shape* shape_told_by(const std::array<Shape, 256>& shapes, unsigned key, unsigned known) {
  const Shape& shape = shapes.at(key & 0xFFU);
  for (unsigned other = key; known < 8 && other < 256; other += 1U << known) {
    if (shapes.at(other) != shape) return nullptr;
  }
  return &shape;
}

void add_stride(Format& format, unsigned key) {
  Stride& stride = format.strides.at(key);
  for (unsigned at = 0; at < kStrideKey && stride.cell == kNoOp * kSlots;) {
    const Shape* shape = shape_told_by(format.shapes, key >> at, kStrideKey - at);
    if (shape == nullptr || shape->type != Type::plain) return;
    // The token before lies within the key, so its time is known here.
    const unsigned earlier = stride.delta + ((key >> stride.delta_shift) & stride.delta_mask);
    const auto small = [](unsigned number) { return static_cast<std::uint8_t>(number); };
    stride = {small(earlier + shape->delta),
              small(at + shape->delta_shift),
              small(shape->delta_mask),
              small(at + shape->cell_shift),
              shape->cell,
              shape->cell_mask};
    at += shape->bits;
    format.stride_bits.at(key) = small(at);
  }
}

Format make_format(unsigned gfx) {
  Format format{};
  format.shapes = shapes_of(gfx);
  format.kinds = kinds_of(gfx);
  for (unsigned key = 0; key < format.strides.size(); ++key) add_stride(format, key);
  return format;
}

}  // namespace

const Format& format_of(unsigned gfx) {
  // Not constexpr: GCC 12 then writes zeros for some of the shapes that are left undefined.
  static const std::array formats{make_format(10), make_format(11), make_format(12)};
  return formats.at(gfx - 10);
}

}  // namespace accelstat::sqtt::rdna
