#pragma once

#include "collectors/model/meter_spec.hpp"

namespace accelstat {

/// Where two collectors time the same work, chooses in each poll whose time is the device's usage.
/// The preferred one is polled first.
class UsageChoice {
 public:
  /// Whether a collector that has time to report may do so now.
  bool admits(Rank rank) {
    if (rank == Rank::only) return true;
    is_covered_ = is_covered_ || rank == Rank::preferred;
    // One that is stopped between two polls reports the time since the last.
    const bool is_covered = is_covered_ || (!is_polling_ && was_covered_);
    // In the poll of its return, the preferred one may report what the fallback has billed.
    const Rank chosen = is_covered && !has_fallen_back_ ? Rank::preferred : Rank::fallback;
    if (rank != chosen) return false;
    in_use_ = rank;
    falls_back_ = falls_back_ || rank == Rank::fallback;
    return true;
  }

  /// The last to have been admitted, of the preferred one and the fallback.
  [[nodiscard]] Rank in_use() const { return in_use_; }

  void begin_poll() { is_polling_ = true; }

  void end_poll() {
    has_fallen_back_ = !is_covered_ && (has_fallen_back_ || falls_back_);
    was_covered_ = is_covered_;
    is_covered_ = falls_back_ = is_polling_ = false;
  }

 private:
  Rank in_use_ = Rank::preferred;
  bool is_polling_ = false;
  bool is_covered_ = false;  ///< by the preferred one, in this poll
  bool was_covered_ = false;
  bool falls_back_ = false;       ///< in this poll
  bool has_fallen_back_ = false;  ///< since the last poll that was covered
};

}  // namespace accelstat
