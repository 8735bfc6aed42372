#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/clock.hpp"

namespace accelstat::host {

/// An amount that may be spent, and that comes back at a steady rate.
class Allowance {
 public:
  Allowance(double most, double per_second) : most_(most), per_second_(per_second), left_(most) {}

  double left(Time now) {
    left_ = std::min(most_, left_ + (seconds_of(now - std::min(now, counted_at_)) * per_second_));
    counted_at_ = std::max(now, counted_at_);
    return left_;
  }
  bool is_whole(Time now) { return left(now) == most_; }
  /// It may go into debt.
  void spend(std::size_t amount) { left_ -= static_cast<double>(amount); }

 private:
  double most_;
  double per_second_;
  double left_;
  Time counted_at_;
};

/// One pod, or else one user, and what its probes may cost the daemon.
struct ProbeTenant {
  static constexpr std::size_t kMostConnections = 256;
  /// The last of the series are kept for processes.
  static constexpr double kSeriesForProcesses = kMostConnections;

  /// Whoever keeps a GPU's grant long waits ten times as long for the next.
  void pay_for_grant(Time begun, Time now) {
    if (now - begun > std::chrono::seconds{3}) no_grants_until = now + ((now - begun) * 10);
  }

  std::uint64_t id;
  std::size_t connections = 0;
  Allowance bytes{8 << 20, 2 << 20};
  /// Past this they are dropped, so that they never hold up the counts behind them.
  Allowance spans{131072, 65536};
  /// Each new process and each new thread takes one.
  Allowance series{2048, 20};
  Time last_grant{};
  Time no_grants_until{};
};

}  // namespace accelstat::host
