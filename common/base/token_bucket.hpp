#pragma once

#include <algorithm>
#include <cstddef>
#include "common/base/clock.hpp"

namespace accelstat {

/// An amount that may be spent, and that comes back at a steady rate.
class TokenBucket {
 public:
  TokenBucket(double most, double per_second) : most_(most), per_second_(per_second), left_(most) {}

  double left(Time now) {
    left_ = std::min(most_, left_ + (seconds_of(now - std::min(now, counted_at_)) * per_second_));
    counted_at_ = std::max(now, counted_at_);
    return left_;
  }
  bool is_full(Time now) { return left(now) == most_; }

  /// Spends one, unless less is left.
  bool take(Time now) {
    if (left(now) < 1) return false;
    spend(1);
    return true;
  }
  /// It may go into debt.
  void spend(std::size_t amount) { left_ -= static_cast<double>(amount); }

 private:
  double most_;
  double per_second_;
  double left_;
  Time counted_at_;
};

}  // namespace accelstat
