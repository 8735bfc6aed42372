// The sums of a few dozen pairs stay in registers, in lanes of 32 bits, and are widened only once.

#include "collectors/drm/oa/sums.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#define WITH_AVX2 [[gnu::target("avx2")]]

namespace accelstat::oa {
namespace {

using Words = std::uint32_t __attribute__((vector_size(32)));
using Halves = std::uint16_t __attribute__((vector_size(32)));

WITH_AVX2 __m256i vector_at(const char* bytes) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
}

/// Eight words' rises. Their sum may wrap, but not that of their upper halves, which tells how
/// often.
struct Rises {
  WITH_AVX2 void add(const ReportPair& pair, std::size_t word) {
    const Words rise =
        Words(vector_at(pair.after + (word * 4))) - Words(vector_at(pair.before + (word * 4)));
    wrapped += rise;
    upper += rise >> 16U;
  }

  WITH_AVX2 void widen_into(std::uint64_t* sums) const {
    const Words lower = wrapped - (upper << 16U);
    for (int lane = 0; lane < 8; ++lane)
      sums[lane] += (std::uint64_t{upper[lane]} << 16U) + lower[lane];
  }

  Words wrapped;
  Words upper;
};

/// There are registers for half a report.
WITH_AVX2 void add_half(Sums& sums, std::span<const ReportPair> pairs, std::size_t first_word) {
  std::array<Rises, 4> rises{};
  for (const ReportPair& pair : pairs) {
    for (std::size_t part = 0; part < rises.size(); ++part)
      rises[part].add(pair, first_word + (8 * part));
  }
  for (std::size_t part = 0; part < rises.size(); ++part)
    rises[part].widen_into(&sums.words[first_word + (8 * part)]);
}

/// All ones for each of eight 40-bit counters whose word has not wrapped.
WITH_AVX2 __m256i has_no_borrow(const ReportPair& pair, std::size_t counter) {
  const std::size_t offset = (kFirstWide + counter) * 4;
  const __m256i after = vector_at(pair.after + offset);
  return _mm256_cmpeq_epi32(_mm256_max_epu32(after, vector_at(pair.before + offset)), after);
}

WITH_AVX2 void add_all_tops(Sums& sums, std::span<const ReportPair> pairs) {
  Halves even{};
  Halves odd{};
  for (const ReportPair& pair : pairs) {
    const __m256i packed =
        _mm256_packs_epi16(_mm256_packs_epi32(has_no_borrow(pair, 0), has_no_borrow(pair, 8)),
                           _mm256_packs_epi32(has_no_borrow(pair, 16), has_no_borrow(pair, 24)));
    // Packing has interleaved them. A byte of all ones is -1.
    const __m256i borrows =
        ~_mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    const auto rises = Halves(_mm256_add_epi8(
        _mm256_sub_epi8(vector_at(pair.after + kTops), vector_at(pair.before + kTops)), borrows));
    even += rises & 0xFFU;
    odd += rises >> 8U;
  }
  for (std::size_t lane = 0; lane < 16; ++lane) {
    sums.tops[2 * lane] += even[lane];
    sums.tops[(2 * lane) + 1] += odd[lane];
  }
}

}  // namespace

void add_with_avx2(Sums& sums, std::span<const ReportPair> pairs, bool has_tops) {
  add_half(sums, pairs, 0);
  add_half(sums, pairs, 32);
  if (has_tops) add_all_tops(sums, pairs);
}

}  // namespace accelstat::oa

#else

void accelstat::oa::add_with_avx2(Sums& /*sums*/, std::span<const ReportPair> /*pairs*/,
                                  bool /*has_tops*/) {}

#endif
