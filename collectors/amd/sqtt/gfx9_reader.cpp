// The tokens of gfx9: 2 to 8 bytes each, with the type in the low four bits. The layouts are those
// that AMD's rocprof-trace-decoder (source/gfx9) and tinygrad read.

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <utility>

#include "collectors/amd/sqtt/gfx9_avx2.hpp"
#include "collectors/amd/sqtt/tally.hpp"
#include "collectors/amd/sqtt/tokens.hpp"

namespace accelstat::sqtt {
namespace {

enum Gfx9Type : std::uint8_t {
  kMisc = 0,
  kTime = 1,
  kRegister = 2,
  kWaveStart = 3,
  kWaveEnd = 6,
  kInstruction = 10,
  kIssue = 13,
  kPrivateRegister = 15,
};

constexpr unsigned kTimeReset = 1;  // kinds of MISC
constexpr unsigned kPacketLost = 2;
constexpr unsigned kSlots = 10;

constexpr std::array<std::uint8_t, 16> kBytes{2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6};

constexpr unsigned kMessageClass = 15;

/// Masks that let one body without branches serve MISC, INST and ISSUE, which are 99% of a trace.
struct Gfx9Shape {
  std::uint32_t delta = 0x10;  ///< the time field, which starts at bit 4 and counts 4 clocks
  std::uint32_t special = 0;   ///< with any of these bits set, the token needs handle()
  std::uint32_t slots = 0;
  std::uint32_t instructions = 0;
};

constexpr std::array<Gfx9Shape, 16> kShapes = [] {
  std::array<Gfx9Shape, 16> shapes{};
  shapes.fill({.special = 0xF});
  shapes[kMisc] = {.delta = 0xFF0, .special = 0xE000};
  shapes[kInstruction] = {.instructions = 1};
  shapes[kIssue] = {.slots = kSlotBits};
  return shapes;
}();

/// By the class of an INST token. Those left out are replays and exports.
constexpr std::array<std::optional<Kind>, 32> kKinds = [] {
  std::array<std::optional<Kind>, 32> kinds{};
  const auto set = [&](Kind kind, std::initializer_list<unsigned> classes) {
    for (const unsigned number : classes) kinds.at(number) = kind;
  };
  set(Kind::smem, {0, 16});
  set(Kind::salu, {1, 7, 17});
  set(Kind::vmem, {2, 3});
  set(Kind::flat, {4, 14});
  set(Kind::valu, {5, 18, 28});
  set(Kind::lds, {6});
  set(Kind::jump, {12});
  set(Kind::next, {13});
  set(Kind::message, {kMessageClass});
  set(Kind::context, {29});
  return kinds;
}();

constexpr unsigned type_of(std::uint64_t token) { return field<0, 3>(token); }

/// The low bit of a slot's pair in an ISSUE token.
constexpr std::uint32_t slot_bit(unsigned slot) { return slot < kSlots ? 0x100U << (2 * slot) : 0; }

/// The absolute clock in the next TIME token, unless another reset comes first.
std::optional<std::uint64_t> next_clock(std::span<const char> ahead) {
  ahead = ahead.first(std::min(ahead.size(), TokenReader::kLookAhead));
  while (!ahead.empty()) {
    const auto token = load<std::uint64_t>(ahead.data());
    const std::size_t bytes = kBytes.at(type_of(token));
    if (bytes > ahead.size()) break;
    if (type_of(token) == kTime) return token >> 16U;
    if (type_of(token) == kMisc && field<13, 15>(token) == kTimeReset) break;
    ahead = ahead.subspan(bytes);
  }
  return std::nullopt;
}

class Gfx9Reader final : public TokenReader {
 public:
  Gfx9Reader(std::uint64_t header, Tally& tally, Code code)
      : tally_(tally), traced_unit_(field<20, 24>(header)), has_avx2_(may_use_avx2(code)) {}

  Step read(std::span<const char> window, std::size_t limit) override {
    for (std::size_t at = 0;;) {
      if (has_avx2_) at = skim_gfx9_with_avx2(window.data(), at, limit, counts_);
      at = read_plain(window.data(), at, limit);
      const auto token = load<std::uint64_t>(window.data() + at);
      const std::size_t next = at + kBytes[type_of(token)];
      if (next > limit) return {at, false};
      if (!handle(token, window.subspan(next))) return {at, true};
      at = next;
    }
  }

 private:
  /// Adds each token's time and instruction. Stops at one that also needs handle(), or that ends
  /// past `limit` and so is left alone.
  std::size_t read_plain(const char* bytes, std::size_t at, std::size_t limit) {
    std::uint64_t ticks = 0;
    for (;;) {
      const auto token = load<std::uint64_t>(bytes + at);
      const std::size_t next = at + kBytes[type_of(token)];
      if (next > limit) break;
      const Gfx9Shape& shape = kShapes[type_of(token)];
      ticks += token & shape.delta;
      counts_.issued[field<5, 15>(token)] += shape.instructions;

      // A slot's pair of 3 is an immediate; a pair of 2 matters only just after a message.
      const std::uint64_t issues =
          (token >> 1U) & (token | counts_.after_message[field<5, 6>(token)]);
      if (((token & shape.special) | (issues & shape.slots)) != 0) break;
      if ((token & 0xF80FU) == ((kMessageClass << 11U) | kInstruction)) break;
      at = next;
    }
    counts_.time += ticks >> 2U;
    return at;
  }

  /// Returns false for a token that no chip can have written.
  bool handle(std::uint64_t token, std::span<const char> ahead) {
    switch (type_of(token)) {
      case kMisc:
        if (field<13, 15>(token) == kTimeReset) reset_time(ahead);
        if (field<13, 15>(token) == kPacketLost) tally_.lose_packet();
        return true;
      case kTime:
        if (clock_taken_) counts_.time -= std::uint64_t{4} * field<4, 4>(token);
        clock_taken_ = false;
        return true;
      case kRegister:
        tally_.clock().write_register(counts_.time, field<16, 31>(token), field<32, 63>(token));
        return true;
      case kPrivateRegister:  // the start bit of the dispatch initiator
        if (field<9, 15>(token) == 0 && field<16, 16>(token) == 1) tally_.mark_dispatch();
        return true;
      case kWaveStart:
      case kWaveEnd:
        return wave(token);
      case kInstruction:
        counts_.after_message.at(field<9, 10>(token)) |= slot_bit(field<5, 8>(token));
        return true;
      case kIssue:
        issue(token);
        return true;
      default:
        return true;
    }
  }

  /// The time is set from a TIME token that comes a little later, and which then adds nothing.
  void reset_time(std::span<const char> ahead) {
    const auto clock = next_clock(ahead);
    if (!clock) return;
    clock_taken_ = true;
    if (!clock_base_) clock_base_ = *clock - counts_.time + 4;
    const auto elapsed = static_cast<std::int64_t>(*clock - *clock_base_);
    if (elapsed > 0) counts_.time = static_cast<std::uint64_t>(elapsed) & ~std::uint64_t{3};
  }

  bool wave(std::uint64_t token) {
    const Place place{field<5, 5>(token), field<6, 9>(token), field<14, 15>(token),
                      field<10, 13>(token)};
    if (place.slot >= kSlots) return false;
    const bool switches_context = type_of(token) == kWaveStart && field<22, 28>(token) > 64;
    if (switches_context) return true;

    const bool traced = place.array == 0 && place.unit == traced_unit_;
    const Instructions issued = traced ? take_instructions(place) : Instructions{};
    if (type_of(token) == kWaveStart) {
      tally_.start_wave(place, counts_.time);
    } else {
      tally_.end_wave(place, counts_.time, issued);
    }
    return true;
  }

  /// What a slot has issued since the last call.
  Instructions take_instructions(Place place) {
    const unsigned lane = lane_of(place.simd, place.slot);
    Instructions issued;
    for (std::size_t number = 0; number < kKinds.size(); ++number) {
      const std::uint64_t count = std::exchange(counts_.issued.at((number * kLanes) + lane), 0);
      if (const auto kind = kKinds.at(number)) issued[*kind] += count;
    }
    issued[Kind::immed] = std::exchange(counts_.immediates.at(lane), 0);
    counts_.after_message.at(place.simd) &= ~slot_bit(place.slot);
    return issued;
  }

  /// A barrier shows as a message and then an immediate. It is one instruction: the immediate.
  void issue(std::uint64_t token) {
    counts_.add_immediates(token);
    std::uint32_t& after_message = counts_.after_message.at(field<5, 6>(token));
    const std::uint32_t issued = field<1, 31>(token) & after_message;
    for (std::uint64_t left = issued & token; left != 0; left &= left - 1) {
      --counts_.issued.at((kMessageClass * kLanes) + first_lane(token, left));
    }
    after_message &= ~issued;
  }

  Tally& tally_;
  unsigned traced_unit_;
  bool has_avx2_;
  std::optional<std::uint64_t> clock_base_;
  bool clock_taken_ = false;
  Gfx9Counts counts_;
};

}  // namespace

std::unique_ptr<TokenReader> make_gfx9_reader(std::uint64_t header, Tally& tally, Code code) {
  return std::make_unique<Gfx9Reader>(header, tally, code);
}

}  // namespace accelstat::sqtt
