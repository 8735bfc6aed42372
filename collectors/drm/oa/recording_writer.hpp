#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "collectors/drm/oa/metrics.hpp"
#include "common/base/clock.hpp"

namespace accelstat::oa {

/// Makes of a stream what i915-perf-recorder would; from Xe2 on, what IGT's recorder for xe would.
class RecordingWriter {
 public:
  explicit RecordingWriter(const Metrics& metrics);

  void add(RecordType type, Bytes payload);
  /// The reports' timer showed about `ticks` at `time`, which is after all that was added. IGT's
  /// reader needs such a point on either side of every report.
  void correlate(Time time, std::uint32_t ticks);

  /// What has been written since the last call.
  std::string take() { return std::exchange(unsent_, {}); }

 private:
  void write(RecordType type, Bytes payload);

  Platform platform_;
  std::uint64_t timer_hertz_;
  Field time_;
  std::string unsent_;
  /// In ticks, not wrapped.
  std::optional<std::uint64_t> first_report_;
  std::uint64_t last_report_ = 0;
  std::optional<std::uint64_t> last_point_;
};

}  // namespace accelstat::oa
