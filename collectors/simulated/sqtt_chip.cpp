#include "collectors/simulated/sqtt_chip.hpp"

#include <array>

#include "collectors/simulated/token_stream.hpp"

namespace accelstat::simulated {
namespace {

using sqtt::Kind;

constexpr unsigned kTracedUnit = 1;  // rocprofv3's default
constexpr unsigned kTracedSimd = 2;  // gfx9 traces all four

class Gfx9Chip final : public Chip {
 public:
  Gfx9Chip() {
    stream_.put(64, 0x11, {{13, 4}, {16, 0xF}, {20, kTracedUnit}});
    reset_time();
    write_register(0xC342, 0x434F5200);  // ROCm's notes follow
  }

  [[nodiscard]] bool is_traced(Seat seat) const override { return seat.unit == kTracedUnit; }

  void wait(std::uint64_t clocks) override {
    time_ += clocks;
    if (clocks / 4 > 0xFF) {
      reset_time();
    } else {
      stream_.put(16, 0, {{4, clocks / 4}});
    }
  }

  void read_reference_clock(std::uint64_t ticks) override {
    const std::uint64_t low = ticks & 0xFFFFFFFF;
    for (const std::uint64_t word : {std::uint64_t{5}, low, ticks >> 32U, low}) {
      write_register(0xC343, word);
    }
  }

  void dispatch() override { stream_.put(48, 15, {{16, 1}}); }
  void start_wave(Seat seat) override { put_wave(32, 3, seat); }

  void end_wave(Seat seat) override {
    if (is_traced(seat)) put_instruction(seat, 15);
    put_wave(16, 6, seat);
  }

  void execute(Seat seat, Kind kind) override {
    constexpr std::array<unsigned, 8> kClasses{0, 1, 2, 14, 6, 5, 12, 13};
    if (kind == Kind::immed) {
      put_issue(seat, 3);
    } else {
      put_instruction(seat, kClasses.at(static_cast<std::size_t>(kind)));
    }
  }

  void barrier(Seat seat) override {
    put_instruction(seat, 15);
    put_issue(seat, 3);
  }

  void noise(Seat seat) override {
    put_issue(seat, 1);             // a stall
    stream_.put(48, 5, {{16, 1}});  // looks like a dispatch, but is none
  }

  [[nodiscard]] std::string finish() const override { return stream_.finish(8); }

 private:
  /// Decoders take the first reset to be 4 clocks before its TIME token, and no later one.
  void reset_time() {
    constexpr std::uint64_t kBootClocks = 0x3897'0000'0000;
    stream_.put(16, 0, {{13, 1}}).put(16, 0);
    stream_.put(64, 1, {{16, kBootClocks + (time_ == 0 ? 0 : time_ + 4)}});
  }

  void write_register(unsigned address, std::uint64_t value) {
    stream_.put(64, 2, {{16, address}, {32, value}});
  }

  void put_wave(unsigned bits, unsigned type, Seat seat) {
    stream_.put(bits, type, {{6, seat.unit}, {10, seat.slot}, {14, seat.simd}});
  }

  void put_issue(Seat seat, unsigned state) {
    stream_.put(32, 13, {{5, seat.simd}, {8 + (2 * seat.slot), state}});
  }

  void put_instruction(Seat seat, unsigned number) {
    put_issue(seat, 2);
    stream_.put(16, 10, {{5, seat.slot}, {9, seat.simd}, {11, number}});
  }

  TokenStream stream_;
  std::uint64_t time_ = 0;
};

class RdnaChip final : public Chip {
 public:
  explicit RdnaChip(unsigned gfx) : gfx_(gfx) {
    stream_.put(64, 0x11, {{7, gfx - 8}, {13, kTracedSimd}, {15, kTracedUnit}});
  }

  [[nodiscard]] bool is_traced(Seat seat) const override {
    return seat.unit == kTracedUnit && seat.simd == kTracedSimd;
  }

  void wait(std::uint64_t clocks) override {
    if (clocks >= 4 && clocks < 20) {
      stream_.put(8, 0b1000, {{4, clocks - 4}});
    } else if (gfx_ == 10) {
      stream_.put(64, 1, {{14, 1}, {16, clocks}});
    } else {
      stream_.put(gfx_ == 11 ? 48 : 64, 1, {{12, clocks}});
    }
  }

  void read_reference_clock(std::uint64_t ticks) override {
    if (gfx_ == 10) stream_.put(64, 1, {{14, 2}, {16, ticks}});
    if (gfx_ == 11) stream_.put(48, 1, {{9, 1}, {12, ticks}});
    if (gfx_ == 12) stream_.put(64, 1, {{7, 1}, {12, ticks}});
  }

  void dispatch() override { stream_.put(64, 0b1110001, {{18, 2}, {20, 1}}); }

  void start_wave(Seat seat) override {
    stream_.put(32, 0b01100,
                {{8, seat.simd}, {10, seat.unit}, {gfx_ == 12 ? 15U : 13U, seat.slot}});
  }

  void end_wave(Seat seat) override {
    stream_.put(20, 0b10101, {{9, seat.simd}, {11, seat.unit}, {15, seat.slot}});
  }

  void execute(Seat seat, Kind kind) override {
    constexpr std::array<unsigned, 8> kOps{1, 0, 47, 31, 41, 0, 3, 4};
    if (kind == Kind::valu) {
      stream_.put(12, 0b011, {{7, seat.slot}}).put(8, 0b1110);
    } else if (kind == Kind::immed) {
      stream_.put(12, 0b1101, {{7, seat.slot}});
    } else {
      put_instruction(seat, kOps.at(static_cast<std::size_t>(kind)));
    }
  }

  void barrier(Seat seat) override { stream_.put(24, 0b00100, {{8 + seat.slot, 1}}); }

  void noise(Seat seat) override {
    stream_.put(24, 0b10100, {{8 + seat.slot, 1}}).put(4, 0);  // ready, and a NOP
    put_instruction(seat, 85);                                 // the neighbouring SIMD's work
  }

  [[nodiscard]] std::string finish() const override { return stream_.finish(0); }

 private:
  void put_instruction(Seat seat, unsigned op) {
    const unsigned slot_bit = gfx_ == 12 ? 7 : 8;
    stream_.put(20, 0b010, {{slot_bit, seat.slot}, {slot_bit + 5, op}});
  }

  TokenStream stream_;
  unsigned gfx_;
};

}  // namespace

std::unique_ptr<Chip> make_chip(unsigned gfx) {
  if (gfx == 9) return std::make_unique<Gfx9Chip>();
  return std::make_unique<RdnaChip>(gfx);
}

}  // namespace accelstat::simulated
