#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/drm/options.hpp"
#include "collectors/ranges/options.hpp"
#include "common/base/clock.hpp"
#include "daemon/ledger/totals.hpp"

namespace accelstat {

enum class State : std::uint8_t {
  running,
  waiting,
  stopped,
  paused,
  busy,
  stalled,
  failed,
  denied,
  unsupported,
};

inline constexpr std::array<std::string_view, 9> kStateNames{"running", "waiting", "stopped",
                                                             "paused",  "busy",    "stalled",
                                                             "failed",  "denied",  "unsupported"};

constexpr std::string_view name_of(State state) {
  return kStateNames.at(static_cast<std::size_t>(state));
}

struct Observations {
  std::vector<std::uint64_t> counts;  ///< for each bound, and then for what is past them all
  std::uint64_t nanoseconds = 0;
};

/// All that is known of one collector of one device, but for its totals.
struct CollectorStatus {
  std::string name;
  State state = State::waiting;
  /// What is wrong; empty if nothing is.
  std::string last_error{};
  std::optional<std::chrono::system_clock::time_point> last_success{};
  Counts<Reason, kReasonNames.size()> errors{};
  std::map<std::string, std::uint64_t, std::less<>> losses{};
  std::map<std::pair<std::string, Quantity>, Method> methods{};  ///< by engine and quantity
  std::map<std::pair<const Detail*, std::string>, std::uint64_t> details{};
  std::map<const Histogram*, Observations> histograms{};
  std::map<const Gauge*, std::vector<Reading>> gauges{};
  std::optional<double> timer_hertz{};
};

/// A device at one moment. Its thread makes it; after that nothing changes it.
struct DeviceSnapshot {
  DeviceInfo info;
  std::vector<CollectorStatus> collectors{};
  Totals totals{};
  Time polled_at{};  ///< zero before the first poll
};

/// A device's latest snapshot, and what its own thread cannot report.
struct DeviceView {
  std::shared_ptr<const DeviceSnapshot> snapshot;
  bool stalled = false;
  /// The snapshot shows the outcome of all that the device has been asked.
  bool settled = true;

  /// The devices `host` and `unknown` are no hardware, and one with no collector has gone.
  [[nodiscard]] bool is_accelerator() const {
    return snapshot->info.id != ranges::kHost && snapshot->info.id != jobs::kUnknownDevice &&
           !snapshot->collectors.empty();
  }

  [[nodiscard]] State state_of(const CollectorStatus& collector) const {
    return stalled ? State::stalled : collector.state;
  }

  bool operator==(const DeviceView&) const = default;
};

}  // namespace accelstat
