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

#include "collectors/model/device_info.hpp"
#include "common/base/clock.hpp"
#include "common/base/result.hpp"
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

/// One collector of one device.
struct Target {
  std::string device;
  std::string collector;

  auto operator<=>(const Target&) const = default;
};

/// One series that a collector has recorded of its device.
struct Sample {
  std::vector<std::string> own_labels;
  double value = 0;  ///< of a histogram, the sum
  /// Of a histogram: for each bound, and then for what is past them all.
  std::vector<std::uint64_t> counts{};
  Time shown_from{};  ///< until then it is warming up, and snapshots show 0
};

struct RecordedMetric {
  const Metric* metric;
  /// A counter's are in the order of their labels, and a gauge's as they were recorded.
  std::vector<Sample> samples{};
};

/// All that is known of one collector of one device, but for its totals.
struct CollectorStatus {
  std::string name;
  State state = State::waiting;
  /// What is wrong; empty if nothing is.
  std::string last_error{};
  const Remedy* remedy = nullptr;
  std::optional<std::chrono::system_clock::time_point> last_success{};
  Counts<Reason, kReasonNames.size()> errors{};
  std::map<std::string, std::uint64_t, std::less<>> losses{};
  std::map<std::pair<std::string, Quantity>, Method> methods{};  ///< by engine and quantity
  std::vector<RecordedMetric> recorded{};
  /// Why the last read went without some figures, by their name.
  std::map<std::string, std::string> missing{};
  bool has_state = true;  ///< see Offer
  std::uint64_t changes_of_state = 0;
};

/// A device at one moment. Its thread makes it; after that nothing changes it.
struct DeviceSnapshot {
  DeviceInfo info;
  std::vector<CollectorStatus> collectors{};
  Totals totals{};
  Time polled_at{};     ///< zero before the first poll
  Time energy_until{};  ///< the last poll whose energy is in the totals
};

/// A device's latest snapshot, and what its own thread cannot report.
struct DeviceView {
  std::shared_ptr<const DeviceSnapshot> snapshot;
  bool stalled = false;
  /// The snapshot shows the outcome of all that the device has been asked.
  bool settled = true;
  /// Its hardware or its driver has gone. After a linger, the snapshot has only its `info`.
  bool is_missing = false;

  /// One with no collector has gone.
  [[nodiscard]] bool is_accelerator() const {
    return accelstat::is_accelerator(snapshot->info.id) && !snapshot->collectors.empty();
  }

  [[nodiscard]] State state_of(const CollectorStatus& collector) const {
    return stalled ? State::stalled : collector.state;
  }

  [[nodiscard]] std::string trouble_of(const CollectorStatus& collector) const {
    return stalled ? "a call to the device has not returned" : collector.last_error;
  }

  bool operator==(const DeviceView&) const = default;
};

}  // namespace accelstat
