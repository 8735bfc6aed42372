#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include "collectors/collector.hpp"
#include "common/base/back_off.hpp"
#include "common/base/clock.hpp"
#include "daemon/devices/device_sink.hpp"

namespace accelstat {

/// What an operator asks for once, beside the suspensions that last.
enum class Command : std::uint8_t {
  retry,    ///< try again now whatever has failed, be it a start or a stop
  restart,  ///< clear the hardware's counters
};

/// Keeps one collector of one device going: starts it, reads it, and after a failure tries again
/// with a back-off. It tells the supervisor what changes, not of each poll.
class Runner {
 public:
  static constexpr Duration kLongestBackOff = std::chrono::seconds{30};

  Runner(Target target, DeviceState& device) : device_(device), sink_(std::move(target), device) {}

  /// Replaces the collector unless it can go on under this offer.
  void accept(const Offer& offer, const OptionValues& options);
  /// Lets the collector go. The counts are kept, in case it is offered again.
  void withdraw();
  /// Frees the device and keeps it `stopped` or `paused`; with nothing, lets it run again.
  void suspend(std::optional<State> state);
  /// Takes effect by the end of the next poll.
  void obey(Command command);

  void poll(Time now);
  /// Leaves the device as it was found.
  void shut_down();

  DeviceSink& sink() { return sink_; }

 private:
  Result<void> start_and_read();
  Result<void> stop(Stop why);
  void free_device();
  void show(const Error& error);
  void change_state(State state, std::string_view why = {}, const Remedy* remedy = nullptr);

  DeviceState& device_;
  DeviceSink sink_;
  std::optional<Offer> offer_;
  std::unique_ptr<Collector> collector_;
  std::optional<State> suspension_;
  bool started_ = false;
  bool must_restart_ = false;
  BackOff back_off_;
};

}  // namespace accelstat
