#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "collectors/drm/oa/platform.hpp"
#include "collectors/drm/oa/records.hpp"
#include "common/base/bytes.hpp"
#include "common/base/counts.hpp"
#include "common/base/result.hpp"

namespace accelstat::oa {

/// The time between two neighbouring reports. The pointers last until the Decoder's keep().
struct Interval {
  const char* before;
  const char* after;
  std::uint64_t ticks;
  /// The hardware context that ran: the whole word, as IGT shows it, since which of its bits are
  /// the id depends on how the driver submits. Absent while idle, and on Haswell.
  std::optional<std::uint32_t> context;
  /// Reports were lost in between, so other contexts may have run too.
  bool has_loss;
};

enum class Loss : std::uint8_t {
  reports,  ///< the unit skipped some; the counters went on
  buffer,   ///< the ring overflowed, and the work until the next report is unknown
};

using Losses = Counts<Loss, 2>;

/// Turns records into intervals.
class Decoder {
 public:
  /// `period_ticks` lie between two timer reports; with 0, the longest ordinary interval stands in.
  explicit Decoder(const Platform& platform, std::uint64_t period_ticks = 0);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// Calls `take(const Interval&)` if the record ends one. Skips the types that it does not know. A
  /// payload must last until the next keep().
  template <class Take>
  Result<void> add(RecordType type, Bytes payload, const Take& take) {
    if (type != RecordType::sample || payload.size() != size_) [[unlikely]] {
      return add_other(type, payload.size());
    }
    const char* report = payload.data();
    if (last_ != nullptr) take(interval_until(report));
    last_ = report;
    has_loss_ = false;
    follow_context(report);
    return {};
  }
  /// Copies the last report, so that its buffer can be used again.
  void keep();

  /// The next report begins anew.
  void forget();

  Losses take_losses() { return std::exchange(losses_, {}); }

 private:
  Result<void> add_other(RecordType type, std::size_t size);
  void lose(Loss loss);
  Interval interval_until(const char* report);
  void follow_context(const char* report);
  [[nodiscard]] bool names_idle(std::uint32_t word) const;

  Generation generation_;
  std::size_t size_;
  std::size_t time_at_;  ///< in bytes
  std::uint64_t time_mask_;
  std::uint64_t period_ticks_;
  bool learns_period_;

  const char* last_ = nullptr;
  std::array<char, kLargestReport> kept_{};
  std::optional<std::uint32_t> context_;
  std::uint32_t last_word_ = 0;
  bool has_loss_ = false;
  bool awaits_gap_ = false;
  Losses losses_;
};

// These run for each report, and calls would double their time.

inline Interval Decoder::interval_until(const char* report) {
  constexpr std::uint64_t kLongestPeriod = 1U << 24;  // ticks: about a second
  const std::uint64_t ticks =
      (load<std::uint64_t>(report + time_at_) - load<std::uint64_t>(last_ + time_at_)) & time_mask_;
  // The drivers tell of a loss before the reports that precede it. The gap is where time jumps.
  if (awaits_gap_ && period_ticks_ != 0 && ticks > period_ticks_ * 3 / 2) {
    awaits_gap_ = false;
    has_loss_ = true;
  } else if (ticks > period_ticks_ && learns_period_ && ticks < kLongestPeriod) {
    period_ticks_ = ticks;
  }
  return {last_, report, ticks, context_, has_loss_};
}

inline void Decoder::follow_context(const char* report) {
  constexpr std::uint32_t kContextSwitch = 1U << 22;
  if (generation_ == Generation::haswell) return;
  const auto flags = load<std::uint32_t>(report);
  const auto word = load<std::uint32_t>(report + (generation_ == Generation::xe2 ? 16 : 8));
  bool is_valid = (flags >> (generation_ == Generation::gen8 ? 25 : 16) & 1) != 0;
  if (generation_ >= Generation::xe_hpg && (flags & kContextSwitch) == 0) {
    // Here only a switch report has the valid bit. Others tell only of an id that is new.
    if (word == 0 || word == last_word_) return;
    is_valid = true;
  }
  last_word_ = word;
  context_ = is_valid && !names_idle(word) ? std::optional{word} : std::nullopt;
}

inline bool Decoder::names_idle(std::uint32_t word) const {
  constexpr std::uint32_t kSquashed = 0xffffffff;  // by the driver
  if (word == kSquashed) return true;
  if (generation_ >= Generation::xe_hpg) return (word >> 7 & 0xffff) == 0xffff;
  return generation_ >= Generation::gen11 && (word >> 5 & 0x7ff) == 0x7ff;
}

}  // namespace accelstat::oa
