#pragma once

#include <map>
#include <memory>
#include <span>

#include "daemon/export/activity/rates.hpp"

namespace accelstat::activity {

/// Keeps two snapshots of each device, about a second apart. It computes nothing until it is asked.
class Monitor {
 public:
  /// Call it about once a second.
  void observe(std::span<const DeviceView> devices);
  [[nodiscard]] Devices describe(std::span<const DeviceView> devices, Bounds bounds) const;

 private:
  struct Window {
    std::shared_ptr<const DeviceSnapshot> begin;
    std::shared_ptr<const DeviceSnapshot> end;
  };

  std::map<std::string, Window> windows_;  ///< by device
};

}  // namespace accelstat::activity
