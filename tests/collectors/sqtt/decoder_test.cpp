#include "collectors/amd/sqtt/decoder.hpp"

#include <random>

#include "collectors/simulated/sqtt_chip.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "collectors/simulated/token_stream.hpp"
#include "tests/support/property.hpp"

namespace accelstat::test {
namespace {

using simulated::generate_trace;
using simulated::TokenStream;
using sqtt::decode;
using sqtt::Kind;

constexpr simulated::Seat kTraced{1, 2, 3};

/// Streams whose traced unit is the first, so that a token's fields of place may all be 0.
TokenStream stream_of(unsigned gfx) {
  return gfx == 9 ? TokenStream{}.put(64, 0x11, {{13, 4}})
                  : TokenStream{}.put(64, 0x11, {{7, gfx - 8}});
}

Result<sqtt::Summary> decode_in_pieces(std::string_view bytes,
                                       const std::vector<std::uint16_t>& sizes) {
  sqtt::Decoder decoder;
  for (std::size_t i = 0; !bytes.empty(); ++i) {
    const auto piece =
        bytes.substr(0, sizes.empty() ? 1 : 1 + (sizes[i % sizes.size()] >> (i % 16)));
    decoder.feed(piece);
    bytes.remove_prefix(piece.size());
  }
  return decoder.finish();
}

std::string random_bytes(std::size_t count) {
  std::mt19937 random{7};
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

simulated::TracedKernel any_kernel() {
  return {*rc::gen::element(9U, 10U, 11U, 12U), *rc::gen::inRange(0U, 500U),
          *rc::gen::inRange(1U, 300U), *rc::gen::arbitrary<std::uint64_t>()};
}

}  // namespace

TEST_CASE("decoder: generated traces give their generator's totals however they are split") {
  check_property([](const std::vector<std::uint16_t>& sizes) {
    const auto trace = generate_trace(any_kernel());
    RC_ASSERT(decode_in_pieces(trace.bytes, sizes).value() == trace.truth);
  });
}

TEST_CASE("decoder: damaged traces give one result with any splits and with vector code") {
  check_property([](const std::vector<std::uint16_t>& sizes,
                    const std::vector<std::pair<unsigned, char>>& damage) {
    std::string bytes = generate_trace(any_kernel()).bytes;
    for (const auto& [at, byte] : damage) bytes[at % bytes.size()] = byte;
    const auto whole = decode(bytes, Code::portable);
    const auto split = decode_in_pieces(bytes, sizes);
    RC_ASSERT(whole.has_value() == split.has_value());
    RC_ASSERT((whole ? *whole == *split : whole.error().message == split.error().message));
  });
}

TEST_CASE("decoder: vector code counts any mix of gfx9's messages and immediates alike") {
  constexpr unsigned kWaves = 40;
  const auto put_waves = [](TokenStream& stream, unsigned bits, unsigned type) {
    for (unsigned wave = 0; wave < kWaves; ++wave) {
      stream.put(bits, type, {{10, wave / 4}, {14, wave % 4}});
    }
  };
  check_property([&](std::uint32_t seed) {
    std::mt19937 random{seed};
    TokenStream stream = stream_of(9);
    put_waves(stream, 32, 3);
    for (int round = 0; round < 2000; ++round) {
      if (random() % 4 == 0) stream.put(16, random() & 0x1FF0U);      // MISC
      if (random() % 2 == 0) stream.put(16, (random() << 4U) | 10U);  // INST
      if (random() % 2 == 0) stream.put(32, (random() << 4U) | 13U);  // ISSUE
    }
    put_waves(stream, 16, 6);
    const std::string bytes = stream.finish(8);
    const sqtt::Summary portable = decode(bytes, Code::portable).value();
    RC_ASSERT(portable.sampled_waves == kWaves);
    RC_ASSERT(decode(bytes).value() == portable);
  });
}

TEST_CASE("decoder: bad traces are refused with their cause") {
  const auto refusal = [](const std::string& bytes) {
    const auto summary = decode(bytes);
    return summary ? "accepted"
                   : std::string{name_of(summary.error().reason)} + ": " + summary.error().message;
  };
  CHECK_THAT(refusal(""), has("corrupt: empty"));
  CHECK_THAT(refusal("abc"), has("corrupt: cut short: 3 bytes"));
  CHECK_THAT(refusal(std::string(4096, '\0')), has("corrupt: not a thread trace"));
  CHECK_THAT(refusal("just some text, which is no trace"), has("corrupt: not a thread trace"));
  CHECK_THAT(refusal(stream_of(13).finish(0)),
             has("unsupported: unknown chip: trace format 5 (gfx1250)"));
  CHECK_THAT(refusal(TokenStream{}.put(64, 0x11, {{13, 7}}).finish(8)),
             has("unsupported: unknown chip"));

  for (const unsigned gfx : {9U, 10U, 11U, 12U}) {
    const std::string good = generate_trace({gfx}).bytes;
    CHECK_THAT(refusal(good.substr(0, good.size() - 5)), has("corrupt: cut short"));
    CHECK_THAT(refusal(good.substr(0, 8)), has("corrupt: cut short"));
    // Garbage of a size that fits the rule.
    CHECK_THAT(refusal(good.substr(0, 8) + random_bytes(gfx == 9 ? 8192 : 8184)),
               has("corrupt: garbage"));
  }
}

TEST_CASE("decoder: exactly the first bytes that start no token are garbage") {
  const unsigned gfx = GENERATE(10U, 11U, 12U);
  for (unsigned byte = 0; byte < 256; ++byte) {
    INFO(byte);
    const bool undefined = byte % 16 == 0b0111 || byte == 0b0111'0000 || byte % 128 == 0b1000001 ||
                           (gfx == 12 && (byte % 128 == 0b0100110 || byte % 64 == 0b110110));
    CHECK(decode(stream_of(gfx).put(8, byte).finish(0)).has_value() == !undefined);
  }
}

TEST_CASE("decoder: absurd wave times are garbage") {
  TokenStream stream = stream_of(12);
  stream.put(32, 0b01100);
  for (int i = 0; i < 4; ++i) stream.put(64, 1, {{12, (1ULL << 52U) - 1}});
  CHECK_THAT(decode(stream.put(20, 0b10101).finish(0)).error().message, has("garbage"));
}

TEST_CASE("decoder: a wave without both its ends is a loss and adds no instructions") {
  const auto chip = simulated::make_chip(GENERATE(9U, 10U, 11U, 12U));
  chip->execute(kTraced, Kind::lds);
  chip->end_wave(kTraced);  // it began before the trace did
  chip->start_wave(kTraced);
  chip->execute(kTraced, Kind::vmem);
  chip->start_wave(kTraced);  // the end of the one before was lost
  chip->execute(kTraced, Kind::valu);
  chip->wait(400);
  chip->end_wave(kTraced);
  chip->start_wave(kTraced);  // the trace stops first
  chip->execute(kTraced, Kind::salu);

  sqtt::Summary expected{.waves = 3, .wave_cycles = 400, .sampled_waves = 1, .cycles = 400};
  expected.instructions[Kind::valu] = 1;
  expected.instructions[Kind::message] = 1;
  expected.unfinished_waves = 2;
  expected.unstarted_waves = 1;
  CHECK(decode(chip->finish()).value() == expected);
}

TEST_CASE("decoder: each generation's mark of packet loss is counted") {
  CHECK(decode(stream_of(9).put(16, 0, {{13, 2}}).finish(8))->lost_packets == 1);
  CHECK(decode(stream_of(10).put(24, 0b1010001, {{16, 1}}).finish(0))->lost_packets == 1);
  CHECK(decode(stream_of(11).put(48, 1, {{8, 1}}).finish(0))->lost_packets == 1);
  CHECK(decode(stream_of(12).put(64, 1, {{8, 1}}).finish(0))->lost_packets == 1);
  // The bit of gfx10 means something else later.
  CHECK(decode(stream_of(11).put(24, 0b1010001, {{16, 1}}).finish(0))->lost_packets == 0);
}

TEST_CASE("decoder: saving or restoring a context starts no wave") {
  CHECK(decode(stream_of(9).put(32, 3, {{22, 64}}).put(32, 3, {{22, 65}}).finish(8))->waves == 1);
  CHECK(decode(stream_of(11).put(32, 0b01100, {{25, 66}}).put(32, 0b01100, {{25, 90}}).finish(0))
            ->waves == 1);
}

TEST_CASE("decoder: a gfx9 message is part of a barrier only if an immediate comes next") {
  const auto chip = simulated::make_chip(9);
  chip->start_wave(kTraced);
  chip->barrier(kTraced);
  chip->execute(kTraced, Kind::immed);
  chip->end_wave(kTraced);
  chip->start_wave(kTraced);
  chip->execute(kTraced, Kind::immed);  // not paired with the end of the wave before
  chip->end_wave(kTraced);
  const auto summary = decode(chip->finish()).value();
  CHECK(summary.instructions[Kind::immed] == 3);
  CHECK(summary.instructions[Kind::message] == 2);

  TokenStream stream = stream_of(9);
  stream.put(32, 3).put(16, 10, {{11, 15}}).put(32, 13, {{8, 2}}).put(32, 13, {{8, 3}}).put(16, 6);
  CHECK(decode(stream.finish(8))->instructions[Kind::message] == 1);
}

TEST_CASE("decoder: the tokens that no capture has keep the stream in step") {
  const unsigned gfx = GENERATE(10U, 11U, 12U);
  const bool gfx12 = gfx == 12;
  TokenStream stream = stream_of(gfx);
  stream.put(gfx12 ? 40 : 48, 0b11100);                        // WAVE_START_EXT
  stream.put(48, 0b11100, {{10, 1}, {32, 1}, {40, 0x41}});     // its long form, elsewhere
  stream.put(gfx12 ? 24 : 20, 0b00101, {{5, 1}, {12, 0x41}});  // WAVE_ALLOC
  stream.put(gfx12 ? 56 : 52, 0b00110, {{gfx12 ? 7U : 5U, 2}, {44, 0x41}});  // SHADERDATA
  stream.put(gfx == 10 ? 64 : 48, 0b0110001, {{7, 3}, {40, 0x41}});          // UTIL
  stream.put(32, 0b11100001, {{8, 4}, {24, 0x41}});                          // EVENT_SYNC
  if (gfx12) {
    stream.put(24, 0b1100110, {{7, 5}, {16, 0x41}}).put(48, 0b010110, {{6, 6}, {40, 0x41}});
  }
  const auto summary = decode(stream.put(20, 0b10101).finish(0)).value();
  CHECK(summary.waves == 2);
  CHECK(summary.wave_cycles == (gfx12 ? 21 : 10));
}

TEST_CASE("decoder: the shader clock uses the reference rate that a trace states") {
  TokenStream stream = stream_of(12);
  const auto note = [&](std::uint32_t word) { stream.put(64, 0b1001, {{16, 0xC342}, {32, word}}); };
  note(0x434F5200);
  note((25'000U << 12U) | 6U);
  note(4);                      // a code object's field, whose value follows
  note((50'000U << 12U) | 6U);  // and only looks like a rate
  stream.put(64, 1, {{7, 1}, {12, 100}}).put(64, 1, {{12, 4000}});
  CHECK_FALSE(decode(stream.finish(0))->shader_hertz);
  CHECK(decode(stream.put(64, 1, {{7, 1}, {12, 200}}).finish(0))->shader_hertz == 1e9);
}

}  // namespace accelstat::test
