#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "collectors/drm/oa/report.hpp"
#include "common/base/cpu.hpp"

namespace accelstat::oa {

/// Reports, each the neighbour of the one before.
using Chain = std::span<const char* const>;

/// The rises of all counters, added up over pairs of reports.
struct Sums {
  [[nodiscard]] std::uint64_t operator[](Field field) const;

  /// Every word is summed, counter or not: that is quicker than picking them out.
  std::array<std::uint64_t, kLargestReport / 8> words{};
  /// What the 40-bit counters rose by beyond their word, in units of 2^32.
  std::array<std::uint32_t, 32> tops{};

  bool operator==(const Sums&) const = default;
};

/// Makes Sums. It adds many pairs at a time, so their reports must last until the next settle().
class Summer {
 public:
  static constexpr std::size_t kMostWaiting = 96;

  explicit Summer(Format format, Code code = Code::fastest)
      : format_(format), has_avx2_(may_use_avx2(code)) {}

  void add(const char* before, const char* after) {
    if (before != last_) {
      settle();
      waiting_[count_++] = before;
    }
    waiting_[count_++] = last_ = after;
    if (count_ == kMostWaiting) settle();
  }
  void settle();
  /// It then begins from zero.
  Sums take();

 private:
  Format format_;
  bool has_avx2_;
  std::array<const char*, kMostWaiting> waiting_{};
  std::size_t count_ = 0;
  const char* last_ = nullptr;  ///< of those that wait
  Sums sums_;
};

/// For reports of 256 bytes, at least one and at most 256: the tops add up in 16 bits.
void add_with_avx2(Sums& sums, Chain chain, bool has_tops);
static_assert(Summer::kMostWaiting <= 256);

}  // namespace accelstat::oa
