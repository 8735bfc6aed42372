#pragma once

#include <algorithm>
#include "common/base/clock.hpp"

namespace accelstat {

/// When to try again: each failure in a row doubles the wait.
class BackOff {
 public:
  void note_failure(Time now, Duration shortest, Duration longest) {
    wait_ = std::min(std::max(wait_ * 2, shortest), longest);
    retry_at_ = now + wait_;
  }

  void reset() { *this = {}; }

  [[nodiscard]] bool is_due(Time now) const { return now >= retry_at_; }

 private:
  Duration wait_{};
  Time retry_at_ = Time::min();
};

}  // namespace accelstat
