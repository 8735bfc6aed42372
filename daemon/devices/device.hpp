#pragma once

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
  std::map<std::string, State> suspensions{};
  std::map<std::string, Command> commands{};
  OptionValues options{};
  /// For streams that a command prints as they were counted: it adds no usage, memory or energy.
  bool is_for_command = false;
};

/// One device's collectors and ledger. It has no lock, and takes the time from its supervisor: one
/// thread drives it.
class Device {
 public:
  Device(DeviceInfo info, Supervisor& supervisor);

  void assign(const Assignment& assignment);
  void poll();
  /// For work that is played from a file, in a collector's name.
  Sink& sink_of(const std::string& collector);
  /// Leaves the device as it was found.
  void shut_down();

  DeviceSnapshot snapshot();

 private:
  Runner& runner_of(const std::string& collector);

  DeviceInfo info_;
  DeviceState state_;
  std::map<std::string, Runner> runners_;  ///< by collector
  std::vector<Runner*> in_use_;            ///< in the order of polling
  bool told_of_limit_ = false;
  Time polled_at_;
};

}  // namespace accelstat
