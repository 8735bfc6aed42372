#include "collectors/drm/oa/sums.hpp"

#include <utility>

#include "base/bytes.hpp"

namespace accelstat::oa {
namespace {

template <class Word>
Word word_at(const char* report, std::size_t word) {
  return load<Word>(report + (word * sizeof(Word)));
}

template <class Word>
void add_words(Sums& sums, ReportPair pair, std::size_t count) {
  for (std::size_t word = 0; word < count; ++word) {
    sums.words[word] +=
        static_cast<Word>(word_at<Word>(pair.after, word) - word_at<Word>(pair.before, word));
  }
}

void add_tops(Sums& sums, ReportPair pair) {
  const auto [before, after] = pair;
  for (std::size_t i = 0; i < sums.tops.size(); ++i) {
    const bool borrows = word_at<std::uint32_t>(after, kFirstWide + i) <
                         word_at<std::uint32_t>(before, kFirstWide + i);
    sums.tops[i] +=
        static_cast<std::uint8_t>(after[kTops + i] - before[kTops + i] - (borrows ? 1 : 0));
  }
}

void add_portably(Sums& sums, Format format, ReportPair pair) {
  if (format == Format::pec64) {
    add_words<std::uint64_t>(sums, pair, 68);
    return;
  }
  add_words<std::uint32_t>(sums, pair, 64);
  if (format != Format::a45) add_tops(sums, pair);
}

}  // namespace

std::uint64_t Sums::operator[](Field field) const {
  const std::uint64_t sum = words.at(field.word);
  if (field.bits == 40) return sum + (std::uint64_t{tops.at(field.word - kFirstWide)} << 32);
  return field.bits > 40 ? sum & mask_of(field) : sum;
}

void Summer::settle() {
  const std::span<const ReportPair> pairs{waiting_.data(), std::exchange(count_, 0)};
  if (has_avx2_ && format_ != Format::pec64) {
    add_with_avx2(sums_, pairs, format_ != Format::a45);
    return;
  }
  for (const ReportPair& pair : pairs) add_portably(sums_, format_, pair);
}

Sums Summer::take() {
  settle();
  return std::exchange(sums_, {});
}

}  // namespace accelstat::oa
