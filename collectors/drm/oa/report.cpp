#include "collectors/drm/oa/report.hpp"

#include "base/bytes.hpp"

namespace accelstat::oa {
namespace {

/// Counter A0. A 40-bit counter Ai keeps its top 8 bits in byte kTops + i.
constexpr std::size_t kFirstWide = 4;
constexpr std::size_t kTops = 160;

constexpr std::uint64_t mask_of(Field field) { return ~std::uint64_t{0} >> (64 - field.bits); }

std::optional<Field> among(std::uint64_t count, std::size_t first_word, std::uint64_t index,
                           std::uint8_t bits = 32) {
  if (index >= count) return std::nullopt;
  return Field{static_cast<std::uint8_t>(first_word + index), bits};
}

std::optional<Field> a_counter(Format format, std::uint64_t index) {
  if (format == Format::a45) return among(45, 3, index);
  if (format == Format::a32u40) return among(36, kFirstWide, index, index < 32 ? 40 : 32);
  // Eight counters gave up their top bytes to make room for two more.
  if (index == 36) return Field{40};
  if (index == 37) return Field{46};
  const bool is_wide = (index >= 4 && index < 24) || (index >= 28 && index < 32);
  return among(36, kFirstWide, index, is_wide ? 40 : 32);
}

template <class Word>
Word word_of(const char* report, std::size_t word) {
  return load<Word>(report + (word * sizeof(Word)));
}

// These loops are written for the compiler to vectorise: fixed counts, and no aliasing.

template <class Word, std::size_t kBegin, std::size_t kEnd>
void add_words(std::uint64_t* __restrict sums, const char* __restrict before,
               const char* __restrict after) {
  for (std::size_t word = kBegin; word < kEnd; ++word) {
    sums[word] += static_cast<Word>(word_of<Word>(after, word) - word_of<Word>(before, word));
  }
}

void add_tops(std::uint32_t* __restrict tops, const char* __restrict before,
              const char* __restrict after) {
  for (std::size_t i = 0; i < 32; ++i) {
    const bool borrows = word_of<std::uint32_t>(after, kFirstWide + i) <
                         word_of<std::uint32_t>(before, kFirstWide + i);
    tops[i] += static_cast<std::uint8_t>(after[kTops + i] - before[kTops + i] - (borrows ? 1 : 0));
  }
}

#ifdef __x86_64__
/// The portable code, compiled again for wider vectors.
[[gnu::target("avx2"), gnu::flatten]] void add_with_avx2(Sums& sums, Format format,
                                                         const char* before, const char* after) {
  sums.add_portably(format, before, after);
}
#endif

}  // namespace

std::optional<Field> field_of(Format format, Bank bank, std::uint64_t index) {
  if (format == Format::pec64) {
    if (bank == Bank::time) return among(1, 1, index, 56);
    if (bank == Bank::clock) return among(1, 3, index, 64);
    return bank == Bank::pec ? among(64, 4, index, 64) : std::nullopt;
  }
  switch (bank) {
    case Bank::time:
      return among(1, 1, index);
    case Bank::clock:
      return format == Format::a45 ? std::nullopt : among(1, 3, index);
    case Bank::a:
      return a_counter(format, index);
    case Bank::b:
      return among(8, 48, index);
    case Bank::c:
      return among(8, 56, index);
    default:
      return std::nullopt;
  }
}

std::uint64_t value_in(const char* report, Field field) {
  if (field.bits > 40) return word_of<std::uint64_t>(report, field.word);
  const std::uint64_t top =
      field.bits == 40 ? word_of<std::uint8_t>(report, kTops + field.word - kFirstWide) : 0;
  return (top << 32) | word_of<std::uint32_t>(report, field.word);
}

std::uint64_t rise(Field field, const char* before, const char* after) {
  return (value_in(after, field) - value_in(before, field)) & mask_of(field);
}

void Sums::add(Format format, const char* before, const char* after) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    add_with_avx2(*this, format, before, after);
    return;
  }
#endif
  add_portably(format, before, after);
}

void Sums::add_portably(Format format, const char* before, const char* after) {
  if (format == Format::pec64) {
    add_words<std::uint64_t, 0, 68>(words_.data(), before, after);
    return;
  }
  // Every word is summed, counter or not: that is quicker than picking them out.
  add_words<std::uint32_t, 0, 40>(words_.data(), before, after);
  if (format != Format::a32u40) add_words<std::uint32_t, 40, 48>(words_.data(), before, after);
  add_words<std::uint32_t, 48, 64>(words_.data(), before, after);
  if (format != Format::a45) add_tops(tops_.data(), before, after);
}

std::uint64_t Sums::operator[](Field field) const {
  const std::uint64_t sum = words_.at(field.word);
  if (field.bits == 40) return sum + (std::uint64_t{tops_.at(field.word - kFirstWide)} << 32);
  return field.bits > 40 ? sum & mask_of(field) : sum;
}

}  // namespace accelstat::oa
