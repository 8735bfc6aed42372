#pragma once

#include <string>
#include <vector>

#include "daemon/devices/device_sink.hpp"
#include "tests/support/scrape.hpp"

namespace accelstat::test {

/// Its clock stands still until the test moves it.
struct SteppedSupervisor : Supervisor {
  [[nodiscard]] Time now() const override {
    ++clock_reads;
    return time;
  }

  bool keep_going() override {
    meanwhile();
    return true;
  }

  Time time{std::chrono::hours{100}};
  mutable int clock_reads = 0;
  /// Called between a collector's calls to its device.
  std::function<void()> meanwhile = [] {};
};

/// A real Sink and ledger, for driving a collector by hand.
struct Recording : SteppedSupervisor {
  Recording() { state.poll_interval = std::chrono::seconds{1}; }

  void on_skipped_input(const Target& /*target*/, const Error& error) override {
    errors.push_back(error);
  }
  void on_warning(const Target& /*target*/, const std::string& text) override {
    warnings.push_back(text);
  }

  /// What a device does between two polls.
  void begin_poll() {
    state.processes.end_poll();
    ledger.advance(time);
    state.processes.sweep(time);
  }

  DeviceState state{*this, Ledger{"gpu", IdSpace::device, {.limit = 1'000'000}}};
  Ledger& ledger = state.ledger;
  std::vector<Error> errors;
  std::vector<std::string> warnings;
  DeviceSink sink{{"gpu", "test"}, state};

  Scrape scrape() { return Scrape{DeviceSnapshot{{"gpu"}, {sink.status()}, ledger.snapshot()}}; }

  double total(const std::string& quantity) {
    return scrape().sum("accelstat_device_" + quantity + "_total");
  }
};

}  // namespace accelstat::test
