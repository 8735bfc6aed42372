#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include "collectors/model/device_info.hpp"
#include "collectors/sink.hpp"
#include "common/timeline/queue.hpp"

namespace accelstat {

/// A span as an event on its owner's tracks. `number` keeps apart the ids of different devices.
timeline::Event event_of(const DeviceInfo& device, std::uint64_t number, const Owner& owner,
                         timeline::Span span);

/// The daemon's timeline, if it has one. Only the event loop calls it.
class TimelineFile {
 public:
  void open(const timeline::Options& options);
  /// For that device's thread. Null if there is no file.
  std::unique_ptr<Timeline> for_device(const DeviceInfo& device);
  [[nodiscard]] std::optional<timeline::Tally> tally() const;
  /// Returns false if the disk still hung at `deadline`; this then cannot be destroyed.
  bool close(Time deadline) { return !queue_ || queue_->close(deadline); }

 private:
  std::map<std::string, std::uint64_t> numbers_;  ///< of the devices
  std::optional<timeline::Queue> queue_;
};

}  // namespace accelstat
