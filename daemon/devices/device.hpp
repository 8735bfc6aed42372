#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "collectors/collector.hpp"
#include "common/base/clock.hpp"
#include "daemon/devices/runner.hpp"
#include "daemon/devices/snapshot.hpp"
#include "daemon/ledger/ledger.hpp"
#include "daemon/ledger/settings.hpp"

namespace accelstat {

/// What a device is to do.
struct Assignment {
  std::vector<Offer> offers;  ///< none when the device has gone
  Duration poll_interval;
  SeriesSettings series;
  /// By collector: `stopped` or `paused`.
  std::map<std::string, State> holds{};
  std::map<std::string, Command> orders{};
};

/// One device's collectors and ledger. It has no lock and reads no clock: one thread drives it.
class Device {
 public:
  Device(DeviceInfo info, std::function<bool()> heartbeat, const Recorder::Tap& tap = {});

  void assign(const Assignment& assignment, Time now);
  void poll(Time now);
  /// Leaves the device as it was found.
  void shut_down();

  DeviceSnapshot snapshot();

 private:
  DeviceInfo info_;
  Recorder::Hooks hooks_;
  Duration poll_interval_{};
  Ledger ledger_;
  std::map<std::string, Runner> runners_;  ///< by collector
  bool told_of_limit_ = false;
  Time polled_at_;
};

}  // namespace accelstat
