#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "base/bytes.hpp"
#include "base/counts.hpp"
#include "base/result.hpp"
#include "collectors/drm/oa/platform.hpp"
#include "collectors/drm/oa/records.hpp"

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
  Decoder(const Platform& platform, std::function<void(const Interval&)> take,
          std::uint64_t period_ticks = 0);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// Skips the types that it does not know. A payload must last until the next keep().
  Result<void> add(RecordType type, Bytes payload);
  /// Copies the last report, so that its buffer can be used again.
  void keep();

  void lose(Loss loss);
  /// The next report begins anew.
  void forget();

  Losses take_losses() { return std::exchange(losses_, {}); }

 private:
  void follow_context(const char* report);

  Generation generation_;
  std::size_t size_;
  Field time_;
  std::uint64_t period_ticks_;
  bool learns_period_;
  std::function<void(const Interval&)> take_;

  const char* last_ = nullptr;
  std::array<char, kLargestReport> kept_{};
  std::optional<std::uint32_t> context_;
  std::uint32_t last_word_ = 0;
  bool has_loss_ = false;
  bool awaits_gap_ = false;
  Losses losses_;
};

}  // namespace accelstat::oa
