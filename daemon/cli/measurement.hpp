#pragma once

#include <memory>
#include <vector>

#include "daemon/cli/results.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::cli {

/// One device under `stat` or `record`, with no daemon. It prints its own errors, and ends at the
/// first that is not a single input's.
class Measurement : protected Supervisor {
 public:
  Measurement(Offer offer, Duration poll_interval);

  void poll();
  /// Gives the counters back, and adds the totals unless it has failed.
  void finish(Results& results);
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  [[nodiscard]] const DeviceInfo& info() const { return offer_.device; }

 protected:
  Sink& sink() { return device_.sink_of(offer_.collector); }

 private:
  void on_skipped_input(const Target& target, const Error& error) override;
  void on_warning(const Target& target, const std::string& text) override;
  void on_new_state(const Target& target, const CollectorStatus& status) override;
  void on_failed_exit(const Target& target, const Error& error) override;

  Offer offer_;
  Device device_;
  bool has_failed_ = false;
};

using Measurements = std::vector<std::unique_ptr<Measurement>>;

/// What one source has for a command that runs with no daemon.
struct Found {
  const Source* source;
  std::vector<Offer> offers;
  std::optional<Error> why_none;
};

/// Scans once, for the collectors that have a file format of their own. What a daemon counts
/// meanwhile is only read.
std::vector<Found> find_devices(const Settings& settings, const Host& host);

/// How often these must be read, if that is more often than `otherwise`.
Duration interval_for(std::span<const Offer> offers, Duration otherwise);

/// From now on a signal only ends poll_for() early, so that the counters are put back. Another
/// SIGINT or SIGTERM, a second or more later, ends the program, in case a device hangs.
void catch_signals();

/// Gives the counters back. Returns false if any has failed.
bool finish_all(Measurements& measurements, Results& results);

bool have_all_failed(const Measurements& measurements);

/// `goes_on` is called before each round of polls.
void poll_for(Measurements& measurements, Duration duration, Duration interval,
              const std::function<bool()>& goes_on);

}  // namespace accelstat::cli
