// MISC and INST have one 16-bit word, and ISSUE has two. Up to the first token of another type, a
// word therefore begins a token unless it follows the beginning of an ISSUE. Each mask here has one
// bit for each of 32 words.

#include "collectors/amd/sqtt/gfx9_avx2.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#define WITH_AVX2_AND_BMI [[gnu::target("avx2,bmi,bmi2,popcnt")]]

namespace accelstat::sqtt {
namespace {

/// A byte for each of 32 words. These vectors' shifts and comparisons go byte by byte.
using Row = std::uint8_t __attribute__((vector_size(32)));

struct Words {
  Row low, high;
};

/// Of the words that begin a token, those of which the name is true.
struct Classes {
  std::uint32_t issues, instructions, with_immediates, plain;
  Row ticks;  ///< the time field, shifted down
};

/// For each byte of an ISSUE token that has slots: that byte of after_message, by SIMD.
using Messages = std::array<Row, 3>;

WITH_AVX2_AND_BMI Words words_at(const char* bytes) {
  const auto* parts = reinterpret_cast<const __m128i*>(bytes);
  // Packing interleaves the halves of two vectors, so they are loaded that way.
  const __m256i first = _mm256_loadu2_m128i(parts + 2, parts);
  const __m256i second = _mm256_loadu2_m128i(parts + 3, parts + 1);
  const __m256i low = _mm256_set1_epi16(0xFF);
  return {Row(_mm256_packus_epi16(first & low, second & low)),
          Row(_mm256_packus_epi16(_mm256_srli_epi16(first, 8), _mm256_srli_epi16(second, 8)))};
}

WITH_AVX2_AND_BMI Row pick(Row table, Row places) {
  return Row(_mm256_shuffle_epi8(__m256i(table), __m256i(places)));
}

WITH_AVX2_AND_BMI Messages messages_of(const Gfx9Counts& counts) {
  const auto table = Row(_mm256_broadcastsi128_si256(
      _mm_loadu_si128(reinterpret_cast<const __m128i*>(counts.after_message.data()))));
  const auto simds = Row(_mm256_set1_epi32(0x0C080400));
  return {pick(table, simds + 1), pick(table, simds + 2), pick(table, simds + 3)};
}

WITH_AVX2_AND_BMI std::uint32_t mask_of(auto comparison) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(__m256i(comparison)));
}

WITH_AVX2_AND_BMI Classes classify(const char* bytes, const Messages& messages) {
  const Words word = words_at(bytes);
  const Words next = words_at(bytes + 2);
  const Row type = word.low & 0xF;
  const auto is_misc = (type | (word.high & 0xE0)) == 0;
  const auto is_instruction = type == 10;
  const auto is_issue = type == 13;

  // The high bit of each slot's pair, moved onto its low bit.
  const std::array<Row, 3> issued{(word.high >> 1) & 0x55, (next.low >> 1) & 0x55,
                                  (next.high >> 1) & 0x5};
  const Row simd = (word.low >> 5) & 3;
  const Row immediates = (issued[0] & word.high) | (issued[1] & next.low) | (issued[2] & next.high);
  const Row after_message = (issued[0] & pick(messages[0], simd)) |
                            (issued[1] & pick(messages[1], simd)) |
                            (issued[2] & pick(messages[2], simd));
  return {.issues = mask_of(is_issue),
          .instructions = mask_of(is_instruction),
          .with_immediates = mask_of(is_issue & (immediates != 0)),
          .plain = mask_of(is_misc | (is_instruction & ((word.high & 0xF8) != 0x78)) |
                           (is_issue & (after_message == 0))),
          .ticks = ((word.low >> 4) | (word.high << 4)) & (Row(is_misc) | 1)};
}

/// All ones in each byte whose bit is set.
WITH_AVX2_AND_BMI __m256i spread(std::uint32_t mask) {
  constexpr long long kBytes = 0x0101010101010101;
  const __m256i bits = _mm256_set1_epi64x(static_cast<long long>(0x8040201008040201));
  const __m256i copies = _mm256_shuffle_epi8(_mm256_set1_epi32(static_cast<int>(mask)),
                                             _mm256_setr_epi64x(0, kBytes, 2 * kBytes, 3 * kBytes));
  return _mm256_cmpeq_epi8(copies & bits, bits);
}

/// In a run of words that all look like an ISSUE, every other one is a second word, and so is the
/// word after a run of odd length. A sum's carry finds the runs that begin on an odd word.
std::uint64_t second_words(std::uint64_t issues) {
  constexpr std::uint64_t kEven = 0x5555555555555555;
  const std::uint64_t odd_beginnings = issues & ~(issues << 1U) & ~kEven;
  const std::uint64_t odd_runs = issues & ~(issues + odd_beginnings);
  return ((odd_runs & ~kEven) | (issues & ~odd_runs & kEven)) << 1U;
}

[[gnu::flatten]] WITH_AVX2_AND_BMI std::size_t skim(const char* bytes, std::size_t at,
                                                    std::size_t limit, Gfx9Counts& counts) {
  const Messages messages = messages_of(counts);
  __m256i ticks{};
  for (std::uint32_t special = 0; special == 0 && at + 66 <= limit;) {
    const Classes classes = classify(bytes + at, messages);
    const std::uint64_t seconds = second_words(classes.issues);
    special = ~static_cast<std::uint32_t>(seconds) & ~classes.plain;
    const std::uint32_t tokens = ~static_cast<std::uint32_t>(seconds) & ~special & (special - 1);
    const auto first_of = [&](std::uint32_t mask) {
      return load<std::uint32_t>(bytes + at + (std::ptrdiff_t{2} * std::countr_zero(mask)));
    };

    ticks += _mm256_sad_epu8(__m256i(classes.ticks) & spread(tokens), __m256i{});
    for (auto left = tokens & classes.instructions; left != 0; left &= left - 1) {
      ++counts.issued[field<5, 15>(first_of(left))];
    }
    for (auto left = tokens & classes.with_immediates; left != 0; left &= left - 1) {
      counts.add_immediates(first_of(left));
    }
    at += 2 * (special != 0 ? static_cast<std::size_t>(std::countr_zero(special))
                            : 32 + (seconds >> 32U));
  }
  counts.time += 4 * static_cast<std::uint64_t>(ticks[0] + ticks[1] + ticks[2] + ticks[3]);
  return at;
}

}  // namespace

std::size_t skim_gfx9_with_avx2(const char* bytes, std::size_t at, std::size_t limit,
                                Gfx9Counts& counts) {
  return skim(bytes, at, limit, counts);
}

}  // namespace accelstat::sqtt

#else

std::size_t accelstat::sqtt::skim_gfx9_with_avx2(const char* /*bytes*/, std::size_t at,
                                                 std::size_t /*limit*/, Gfx9Counts& /*counts*/) {
  return at;
}

#endif
