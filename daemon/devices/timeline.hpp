#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "common/timeline/queue.hpp"
#include "daemon/devices/recorder.hpp"

namespace accelstat {

/// Turns devices' spans into a timeline's events. Any thread may call it.
class Tracks {
 public:
  using Take = std::function<void(timeline::Event)>;

  /// Makes a collector's spans go to `take`.
  void tap(const DeviceInfo& device, Recorder::Hooks& hooks, Take take);

 private:
  std::mutex mutex_;
  std::map<std::string, std::uint64_t> numbers_;  ///< of the devices
};

/// The daemon's timeline, if it has one.
class Timeline {
 public:
  Result<void> open(const timeline::Options& options);
  void tap(const DeviceInfo& device, Recorder::Hooks& hooks);

  [[nodiscard]] std::optional<timeline::Tally> tally() const;
  /// Returns false if the disk still hung at `deadline`; this then cannot be destroyed.
  bool close(Time deadline) { return !queue_ || queue_->close(deadline); }

 private:
  Tracks tracks_;
  std::optional<timeline::Queue> queue_;
};

}  // namespace accelstat
