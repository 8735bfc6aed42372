#pragma once

#include <optional>

#include "collectors/model/meter_spec.hpp"

namespace accelstat {

/// Where two collectors time the same work, chooses in each poll whose time is the device's usage.
/// The preferred one is polled first, and is chosen whenever it asks, but for the poll in which it
/// returns: it may then report again what the fallback has billed in its absence.
class UsageChoice {
 public:
  /// Whether a collector that has time to report may do so now.
  bool admits(Rank rank) {
    if (rank == Rank::only) return true;
    if (rank == Rank::preferred) poll_.preferred_asked = true;
    if (rank != chosen()) return false;
    if (rank == Rank::fallback) poll_.fallback_billed = true;
    in_use_ = rank;
    return true;
  }

  /// The last to have been admitted, of the preferred one and the fallback.
  [[nodiscard]] Rank in_use() const { return in_use_; }

  void begin_poll() { last_poll_.reset(); }

  void end_poll() {
    preferred_is_behind_ =
        !poll_.preferred_asked && (preferred_is_behind_ || poll_.fallback_billed);
    last_poll_ = poll_;
    poll_ = {};
  }

 private:
  struct Poll {
    bool preferred_asked = false;
    bool fallback_billed = false;
  };

  [[nodiscard]] Rank chosen() const {
    const bool has_preferred = poll_.preferred_asked || (last_poll_ && last_poll_->preferred_asked);
    return has_preferred && !preferred_is_behind_ ? Rank::preferred : Rank::fallback;
  }

  Poll poll_;
  /// Set only between two polls, where a collector that is being stopped reports its last time.
  std::optional<Poll> last_poll_;
  bool preferred_is_behind_ = false;
  Rank in_use_ = Rank::preferred;
};

}  // namespace accelstat
