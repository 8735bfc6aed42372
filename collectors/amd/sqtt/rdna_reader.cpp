// The tokens of gfx10, gfx11 and gfx12: a stream of 4-bit units, the low half of each byte first.

#include <array>
#include <utility>

#include "collectors/amd/sqtt/rdna_format.hpp"
#include "collectors/amd/sqtt/tally.hpp"
#include "collectors/amd/sqtt/tokens.hpp"

namespace accelstat::sqtt {
namespace {

using rdna::Shape;
using rdna::Type;

/// At least 60 bits of the stream, from bit `at`.
std::uint64_t load_bits(const char* bytes, std::size_t at) {
  return load<std::uint64_t>(bytes + (at / 8)) >> (at % 8);
}

/// A full 64 bits.
std::uint64_t load_token(const char* bytes, std::size_t at) {
  return load_bits(bytes, at) | (load_bits(bytes, at + 32) << 32U);
}

class RdnaReader final : public TokenReader {
 public:
  RdnaReader(unsigned gfx, std::uint64_t header, Tally& tally)
      : format_(rdna::format_of(gfx)),
        tally_(tally),
        gfx_(gfx),
        traced_{field<19, 19>(header), field<15, 17>(header), field<13, 14>(header), 0} {}

  Step read(std::span<const char> window, std::size_t limit) override {
    const std::size_t end = limit * 8;
    std::size_t at = odd_bits_;
    for (;;) {
      at = read_plain(window.data(), at, end);
      const std::uint64_t token = load_token(window.data(), at);
      const Shape& shape = format_.shapes[field<0, 7>(token)];
      const bool longer =
          gfx_ == 12 && shape.type == Type::long_wave_start && field<32, 32>(token) == 1;
      const std::size_t next = at + shape.bits + (longer ? 8 : 0);
      if (next > end) break;
      if (shape.type == Type::undefined) return {at / 8, true};
      add(shape, token, time_);
      handle(shape.type, token);
      at = next;
    }
    odd_bits_ = at % 8;
    return {at / 8, false};
  }

 private:
  /// Handles plain tokens, 99% of a trace, and returns where they stop. Their order is too random
  /// to predict, so nothing here branches on which one it is.
  std::size_t read_plain(const char* bytes, std::size_t at, std::size_t end) {
    const rdna::Format& format = format_;  // locals, so that the loop's stores cannot alias them
    std::uint64_t time = time_;
    std::uint64_t token = load_bits(bytes, at);
    for (std::size_t key = field<0, rdna::kStrideKey - 1>(token);;) {
      const std::size_t bits = format.stride_bits[key];
      if (bits == 0 || at + bits > end) break;
      add(format.strides[key], token, time);
      at += bits;
      // This word already holds the next key: no need to wait for the load.
      key = field<0, rdna::kStrideKey - 1>(token >> bits);
      token = load_bits(bytes, at);
    }
    time_ = time;
    return at;
  }

  /// The time and the instruction of a Shape or a Stride.
  void add(const auto& shape, std::uint64_t token, std::uint64_t& time) {
    time += shape.delta + ((token >> shape.delta_shift) & shape.delta_mask);
    ++issued_[shape.cell + ((token >> shape.cell_shift) & shape.cell_mask)];
  }

  void handle(Type type, std::uint64_t token) {
    switch (type) {
      case Type::immediates:
        for (unsigned slots = field<8, 23>(token); slots != 0; slots &= slots - 1) {
          ++issued_.at((rdna::kImmediateOp * rdna::kSlots) +
                       static_cast<unsigned>(std::countr_zero(slots)));
        }
        break;
      case Type::wave_start:
      case Type::long_wave_start:
        start_wave(token);
        break;
      case Type::wave_end:
        end_wave(token);
        break;
      case Type::timestamp:
        timestamp(token);
        break;
      case Type::misc:
        if (gfx_ == 10 && field<16, 16>(token) == 1) tally_.lose_packet();
        break;
      case Type::register_write:
        tally_.clock().write_register(time_, field<16, 31>(token), field<32, 63>(token));
        break;
      case Type::register_init:  // the start bit of the dispatch initiator
        if (field<18, 19>(token) == 2 && field<20, 20>(token) == 1) tally_.mark_dispatch();
        break;
      default:
        break;
    }
  }

  /// What the wave in a place has issued since the last call; nothing unless it is traced.
  Instructions take_instructions(Place place) {
    Instructions issued;
    if (place.array != traced_.array || place.unit != traced_.unit || place.simd != traced_.simd) {
      return issued;
    }
    for (std::size_t op = 0; op < rdna::kOps; ++op) {
      if (const auto kind = format_.kinds[op]) {
        issued[*kind] += std::exchange(issued_[(op * rdna::kSlots) + place.slot], 0);
      }
    }
    return issued;
  }

  void start_wave(std::uint64_t token) {
    const unsigned count = field<25, 31>(token);
    if (count >= 66 && count <= 89) return;  // a context is saved or restored
    const Place place{field<7, 7>(token), gfx_ == 12 ? field<10, 13>(token) : field<10, 12>(token),
                      field<8, 9>(token), gfx_ == 12 ? field<15, 19>(token) : field<13, 17>(token)};
    take_instructions(place);  // left by a wave whose start or end was lost
    tally_.start_wave(place, time_);
  }

  void end_wave(std::uint64_t token) {
    const Place place{field<8, 8>(token), gfx_ == 12 ? field<11, 14>(token) : field<11, 13>(token),
                      field<9, 10>(token), field<15, 19>(token)};
    Instructions issued = take_instructions(place);
    if (issued.sum() != 0) ++issued[Kind::message];  // the end of the program has no token
    tally_.end_wave(place, time_, issued);
  }

  /// Either a long step of time or a reading of the reference clock.
  void timestamp(std::uint64_t token) {
    if (gfx_ == 10) {
      if (field<14, 15>(token) == 1) time_ += token >> 16U;
      if (field<14, 15>(token) == 2) tally_.clock().record(time_, token >> 16U, 48);
      return;
    }
    const unsigned width = gfx_ == 11 ? 36 : 52;
    const std::uint64_t value = (token >> 12U) & ((std::uint64_t{1} << width) - 1);
    const bool is_reference = (gfx_ == 11 ? field<9, 9>(token) : field<7, 7>(token)) == 1;
    const bool lost = field<8, 8>(token) == 1;
    if (!is_reference) time_ += value;
    if (!is_reference && lost) tally_.lose_packet();
    if (is_reference && !lost) tally_.clock().record(time_, value, width);
  }

  const rdna::Format& format_;
  Tally& tally_;
  unsigned gfx_;
  Place traced_;
  std::uint64_t time_ = 0;
  /// 4 when the next token starts in the high half of a byte.
  std::size_t odd_bits_ = 0;
  std::array<std::uint64_t, rdna::kOps * rdna::kSlots> issued_{};
};

}  // namespace

std::unique_ptr<TokenReader> make_rdna_reader(unsigned gfx, std::uint64_t header, Tally& tally) {
  return std::make_unique<RdnaReader>(gfx, header, tally);
}

}  // namespace accelstat::sqtt
