#pragma once

#include <list>
#include <memory>
#include <vector>

#include "config/settings.hpp"
#include "daemon/cli/results.hpp"
#include "daemon/devices/recorder.hpp"

namespace accelstat::cli {

/// One collector's measurement, with no daemon. It complains of its own errors, and ends at the
/// first that is not a single input's.
class Visit {
 public:
  /// It sets the hooks for errors and the heartbeat itself.
  Visit(const Offer& offer, Recorder::Hooks hooks);

  void poll();
  /// Gives the counters back, and adds the totals unless it has failed.
  void finish(Results& results);

  [[nodiscard]] bool has_failed() const { return failed_; }
  Sink& sink() { return sink_; }

 private:
  Recorder::Hooks completed(Recorder::Hooks hooks);
  void check(const Result<void>& outcome);

  DeviceInfo info_;
  Ledger ledger_;
  Recorder sink_;
  std::unique_ptr<Collector> collector_;
  bool failed_ = false;
};

/// The DPA cards, for a visit: those that a daemon arms are only read.
Result<std::vector<Offer>> cards_to_visit(Settings settings);

/// How often the cards must be read, if that is more often than `otherwise`.
Duration dpa_interval(const Settings& settings, Duration otherwise);

/// From now on the first signal only ends poll_for() early, so that the counters are put back. A
/// second one ends the program, in case a device hangs.
void catch_signals();

/// It also ends once all have failed, or `goes_on` returns false.
void poll_for(
    std::list<Visit>& visits, Duration duration, Duration interval,
    const std::function<bool()>& goes_on = [] { return true; });

}  // namespace accelstat::cli
