#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "collectors/collector.hpp"
#include "common/base/clock.hpp"
#include "daemon/devices/recorder.hpp"

namespace accelstat {

/// What an operator asks for once, beside the holds that last.
enum class Command : std::uint8_t {
  retry,    ///< try again now whatever has failed, be it a start or a stop
  restart,  ///< clear the hardware's counters
};

/// Keeps one collector of one device going: starts it, reads it, and after a failure tries again
/// with a back-off. It logs what changes, not each poll.
class Runner {
 public:
  static constexpr Duration kLongestBackOff = std::chrono::seconds{30};

  /// It sets the hooks for errors and warnings itself.
  Runner(std::string device, const std::string& collector, Ledger& ledger, Recorder::Hooks hooks);

  /// Replaces the collector unless it can adapt.
  void accept(const Offer& offer);
  /// Lets the collector go. The counts are kept, in case it is offered again.
  void withdraw();
  [[nodiscard]] bool is_offered() const { return offer_.has_value(); }

  /// Frees the device and keeps it `stopped` or `paused`; with nothing, lets it run again.
  void hold(std::optional<State> state);
  /// Takes effect by the end of the next poll.
  void order(Command order);

  void poll(Time now, Duration interval);
  /// Leaves the device as it was found.
  void shut_down();

  [[nodiscard]] const CollectorStatus& status() const { return recorder_.status(); }

 private:
  Recorder::Hooks with_log(Recorder::Hooks hooks);
  Result<void> start_and_read();
  Result<void> stop(Stop why);
  void free_device();
  void show(const Error& error);
  void change_state(State state, std::string_view trouble = {});

  std::string device_;
  Recorder recorder_;
  std::optional<Offer> offer_;
  std::unique_ptr<Collector> collector_;
  std::optional<State> hold_;
  bool started_ = false;
  bool must_restart_ = false;
  Duration back_off_{};
  Time retry_at_;
};

}  // namespace accelstat
