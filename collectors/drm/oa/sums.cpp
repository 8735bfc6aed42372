#include "collectors/drm/oa/sums.hpp"

#include <utility>

#include "common/base/bytes.hpp"

namespace accelstat::oa {
namespace {

template <class Word>
Word word_at(const char* report, std::size_t word) {
  return load<Word>(report + (word * sizeof(Word)));
}

template <class Word>
void add_words(Sums& sums, const char* before, const char* after, std::size_t count) {
  for (std::size_t word = 0; word < count; ++word) {
    sums.words[word] += static_cast<Word>(word_at<Word>(after, word) - word_at<Word>(before, word));
  }
}

void add_tops(Sums& sums, const char* before, const char* after) {
  for (std::size_t i = 0; i < sums.tops.size(); ++i) {
    const bool borrows = word_at<std::uint32_t>(after, kFirstWide + i) <
                         word_at<std::uint32_t>(before, kFirstWide + i);
    sums.tops[i] +=
        static_cast<std::uint8_t>(after[kTops + i] - before[kTops + i] - (borrows ? 1 : 0));
  }
}

void add_portably(Sums& sums, Format format, const char* before, const char* after) {
  if (format == Format::pec64) {
    add_words<std::uint64_t>(sums, before, after, 68);
    return;
  }
  add_words<std::uint32_t>(sums, before, after, 64);
  if (format != Format::a45) add_tops(sums, before, after);
}

}  // namespace

std::uint64_t Sums::operator[](Field field) const {
  const std::uint64_t sum = words.at(field.word);
  if (field.bits == 40) return sum + (std::uint64_t{tops.at(field.word - kFirstWide)} << 32);
  return field.bits > 40 ? sum & mask_of(field) : sum;
}

void Summer::settle() {
  const Chain chain{waiting_.data(), std::exchange(count_, 0)};
  last_ = nullptr;
  if (chain.empty()) return;
  if (has_avx2_ && format_ != Format::pec64) {
    add_with_avx2(sums_, chain, format_ != Format::a45);
    return;
  }
  for (std::size_t i = 1; i < chain.size(); ++i)
    add_portably(sums_, format_, chain[i - 1], chain[i]);
}

Sums Summer::take() {
  settle();
  return std::exchange(sums_, {});
}

}  // namespace accelstat::oa
