// A word's rises along a chain of reports add up to its last value less its first, and 2^32 for
// each time that it fell. So only the falls are counted, and each report is loaded once.

#include "collectors/drm/oa/sums.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#define WITH_AVX2 [[gnu::target("avx2")]]

namespace accelstat::oa {
namespace {

using Words = std::int32_t __attribute__((vector_size(32)));
using Halves = std::uint16_t __attribute__((vector_size(32)));
using Falls = std::array<std::uint32_t, 64>;

WITH_AVX2 __m256i vector_at(const char* bytes) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
}

WITH_AVX2 __m256i words_at(const char* report, std::size_t word) {
  return vector_at(report + (word * 4));
}

/// Follows eight words from report to report.
struct Watch {
  /// Returns all ones for each word that has fallen. None falls at first.
  WITH_AVX2 __m256i see(__m256i words) {
    const Words next = Words(words) ^ INT32_MIN;  // AVX2 compares only signed numbers
    const Words has_fallen = last > next;
    last = next;
    falls -= has_fallen;
    return __m256i(has_fallen);
  }

  Words last = Words{} + INT32_MIN;
  Words falls{};
};

/// The words on both sides of the 40-bit counters. There are registers for half a report. The
/// first four ride in the lanes of words 32 to 35, which watch_wide() then writes over.
WITH_AVX2 void watch_narrow(Chain chain, Falls& falls) {
  std::array<Watch, 4> watches;
  for (const char* report : chain) {
    watches[0].see(_mm256_blend_epi32(words_at(report, 0), words_at(report, 32), 0xF0));
    for (std::size_t part = 1; part < 4; ++part)
      watches[part].see(words_at(report, 32 + (8 * part)));
  }
  for (std::size_t part = 0; part < 4; ++part)
    std::memcpy(&falls[32 + (8 * part)], &watches[part].falls, sizeof(Words));
  std::memcpy(falls.data(), &falls[32], kFirstWide * 4);
}

/// The 32 words that may have a top byte, from which each fall borrows.
template <bool kHasTops>
WITH_AVX2 void watch_wide(Chain chain, Falls& falls, Sums& sums) {
  std::array<Watch, 4> watches;
  __m256i last_tops = vector_at(chain.front() + kTops);
  Halves even{};
  Halves odd{};
  for (const char* report : chain) {
    const __m256i packed =
        _mm256_packs_epi16(_mm256_packs_epi32(watches[0].see(words_at(report, kFirstWide)),
                                              watches[1].see(words_at(report, kFirstWide + 8))),
                           _mm256_packs_epi32(watches[2].see(words_at(report, kFirstWide + 16)),
                                              watches[3].see(words_at(report, kFirstWide + 24))));
    if constexpr (!kHasTops) continue;
    // Packing has interleaved them. A byte of all ones is -1.
    const __m256i borrows =
        _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    const __m256i tops = vector_at(report + kTops);
    const auto rises = Halves(_mm256_add_epi8(_mm256_sub_epi8(tops, last_tops), borrows));
    last_tops = tops;
    even += rises & 0xFFU;
    odd += rises >> 8U;
  }
  for (std::size_t part = 0; part < 4; ++part)
    std::memcpy(&falls[kFirstWide + (8 * part)], &watches[part].falls, sizeof(Words));
  for (std::size_t lane = 0; lane < 16; ++lane) {
    sums.tops[2 * lane] += even[lane];
    sums.tops[(2 * lane) + 1] += odd[lane];
  }
}

WITH_AVX2 void add_rises(Sums& sums, const char* first, const char* last, const Falls& falls) {
  for (std::size_t word = 0; word < falls.size(); ++word) {
    sums.words[word] += (std::uint64_t{falls[word]} << 32U) +
                        load<std::uint32_t>(last + (word * 4)) -
                        load<std::uint32_t>(first + (word * 4));
  }
}

}  // namespace

void add_with_avx2(Sums& sums, Chain chain, bool has_tops) {
  Falls falls{};
  watch_narrow(chain, falls);
  if (has_tops) {
    watch_wide<true>(chain, falls, sums);
  } else {
    watch_wide<false>(chain, falls, sums);
  }
  add_rises(sums, chain.front(), chain.back(), falls);
}

}  // namespace accelstat::oa

#else

void accelstat::oa::add_with_avx2(Sums& /*sums*/, Chain /*chain*/, bool /*has_tops*/) {}

#endif
