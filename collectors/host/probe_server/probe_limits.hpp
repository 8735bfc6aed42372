#pragma once

#include <cstdint>
#include "common/base/token_bucket.hpp"

namespace accelstat::host {

/// One pod, or else one user, and what its probes may cost the daemon.
struct ProbeTenant {
  static constexpr std::size_t kMostConnections = 256;
  /// The last of the series are kept for processes.
  static constexpr double kSeriesForProcesses = kMostConnections;

  /// Of kernels, on all its connections, and of all tenants together.
  static constexpr std::size_t kMostNames = 16384;
  static constexpr std::size_t kMostNamesOfAll = 131072;

  /// Whoever keeps a GPU's grant long waits ten times as long for the next.
  void pay_for_grant(Time begun, Time now) {
    if (now - begun > std::chrono::seconds{3}) no_grants_until = now + ((now - begun) * 10);
  }

  std::uint64_t id;
  std::size_t connections = 0;
  std::size_t names = 0;
  TokenBucket bytes{8 << 20, 2 << 20};
  /// Past this they are dropped, so that they never hold up the counts behind them.
  TokenBucket spans{131072, 65536};
  /// Each new process and each new thread takes one.
  TokenBucket series{2048, 20};
  Time last_grant{};
  Time no_grants_until{};
};

}  // namespace accelstat::host
