#pragma once

#include <map>
#include <memory>
#include <span>

#include "daemon/export/activity/notices.hpp"

namespace accelstat::activity {

/// Keeps a few snapshots of each device. It computes nothing until it is asked.
class Monitor {
 public:
  /// Call it about once a second.
  void observe(std::span<const DeviceView> devices);
  [[nodiscard]] Devices describe(std::span<const DeviceView> devices, Bounds bounds,
                                 const Holds& holds = {}) const;

 private:
  struct Window {
    using Snapshot = std::shared_ptr<const DeviceSnapshot>;

    /// About a second apart, for the rates.
    Snapshot begin;
    Snapshot end;
    /// Who has not worked since the first is idle. The second takes its place in turn.
    Snapshot long_ago;
    Snapshot lately;
  };

  void add_rates(Device& device, const DeviceSnapshot& latest, Bounds bounds) const;

  std::map<std::string, Window> windows_;  ///< by device
};

}  // namespace accelstat::activity
