// MISC and INST have one 16-bit word, and ISSUE has two. Up to the first token of another type, a
// word therefore begins a token unless it follows the beginning of an ISSUE. Each mask here has one
// bit for each of 32 words.

#include "collectors/sqtt/gfx9_avx2.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <bit>

#include "base/bytes.hpp"

#define WITH_AVX2 [[gnu::target("avx2,bmi,bmi2,popcnt")]]

namespace accelstat::sqtt {
namespace {

/// All ones in each word of which the name is true, if it begins a token.
struct Classes {
  __m256i is_issue, is_instruction, is_plain;
  __m256i ticks;  ///< its time field, shifted down
};

WITH_AVX2 __m256i each(std::uint16_t word) { return _mm256_set1_epi16(static_cast<short>(word)); }

WITH_AVX2 __m256i has_bits(__m256i words, std::uint16_t mask, std::uint16_t value) {
  return _mm256_cmpeq_epi16(words & each(mask), each(value));
}

/// The pairs of an ISSUE's word that are immediates, or that follow a message.
WITH_AVX2 __m256i special_slots(__m256i words, __m256i after_message, std::uint16_t slots) {
  return _mm256_srli_epi16(words, 1) & (words | after_message) & each(slots);
}

/// `messages` holds the low 32 bits of after_message for each SIMD, in both of its halves.
WITH_AVX2 Classes classify(const char* bytes, __m256i messages) {
  const __m256i words = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
  const __m256i next = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes + 2));
  const __m256i is_misc = has_bits(words, 0xE00F, 0);
  const __m256i is_instruction = has_bits(words, 0xF, 10);
  const __m256i is_issue = has_bits(words, 0xF, 13);

  // The two bytes of `messages` that begin at 4 times the SIMD.
  const __m256i place =
      _mm256_mullo_epi16(_mm256_srli_epi16(words, 5) & each(3), each(0x404)) | each(0x100);
  const __m256i slots =
      special_slots(words, _mm256_shuffle_epi8(messages, place), 0x5500) |
      special_slots(next, _mm256_shuffle_epi8(messages, place | each(0x202)), 0x555);
  const __m256i is_plain = is_misc | (is_instruction & ~has_bits(words, 0xF800, 0x7800)) |
                           (is_issue & has_bits(slots, 0xFFFF, 0));
  return {is_issue, is_instruction, is_plain,
          _mm256_srli_epi16(words, 4) & ((is_misc & each(0xFF)) | each(1))};
}

/// Packing two vectors of words into bytes interleaves their halves.
WITH_AVX2 __m256i in_order(__m256i packed) {
  return _mm256_permute4x64_epi64(packed, 0b11'01'10'00);
}

WITH_AVX2 std::uint32_t mask_of(__m256i first, __m256i second) {
  return static_cast<std::uint32_t>(
      _mm256_movemask_epi8(in_order(_mm256_packs_epi16(first, second))));
}

/// The other way: all ones in each byte whose bit is set.
WITH_AVX2 __m256i spread(std::uint32_t mask) {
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

[[gnu::flatten]] WITH_AVX2 std::size_t skim(const char* bytes, std::size_t at, std::size_t limit,
                                            Gfx9Counts& counts) {
  const auto low = [&](std::size_t simd) { return static_cast<int>(counts.after_message[simd]); };
  const __m256i messages =
      _mm256_broadcastsi128_si256(_mm_setr_epi32(low(0), low(1), low(2), low(3)));
  __m256i ticks{};
  for (std::uint32_t special = 0; special == 0 && at + 66 <= limit;) {
    const Classes first = classify(bytes + at, messages);
    const Classes second = classify(bytes + at + 32, messages);
    const std::uint64_t seconds = second_words(mask_of(first.is_issue, second.is_issue));
    special = ~static_cast<std::uint32_t>(seconds) & ~mask_of(first.is_plain, second.is_plain);
    const std::uint32_t tokens = ~static_cast<std::uint32_t>(seconds) & ~special & (special - 1);

    ticks += _mm256_sad_epu8(
        in_order(_mm256_packus_epi16(first.ticks, second.ticks)) & spread(tokens), __m256i{});
    for (auto left = tokens & mask_of(first.is_instruction, second.is_instruction); left != 0;
         left &= left - 1) {
      ++counts.issued[load<std::uint16_t>(bytes + at +
                                          (std::ptrdiff_t{2} * std::countr_zero(left))) >>
                      5U];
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
