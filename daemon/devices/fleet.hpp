#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "collectors/collector.hpp"
#include "config/settings.hpp"
#include "daemon/devices/device_thread.hpp"

namespace accelstat {

/// All the devices of the machine, as they come and go. Only the event loop calls it.
class Fleet {
 public:
  /// Groups the offers by device, and gives each device's thread what has changed for it.
  void update(const std::vector<Offer>& offers, const Settings& settings, Time now);

  /// Logs stalls, and forgets the devices that went a linger ago. Call it about once a second.
  void tick(Time now);

  [[nodiscard]] std::vector<DeviceView> views(Time now) const;
  /// Whether every device has been polled since it was last assigned.
  [[nodiscard]] bool is_settled() const;

  /// Returns false if a thread was still stuck at `deadline`; the fleet then cannot be destroyed.
  bool shut_down(Time deadline);

 private:
  struct Member {
    explicit Member(const DeviceInfo& info) : thread(info) {}

    DeviceThread thread;
    std::optional<Assignment> assigned;
    /// A device that has gone keeps its totals for a linger, and counts on if it returns.
    std::optional<Time> gone_since;
    bool stalled = false;
  };

  std::map<std::string, Member> members_;  ///< by device id
  Duration linger_{};
};

}  // namespace accelstat
