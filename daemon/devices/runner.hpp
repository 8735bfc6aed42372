#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "collectors/collector.hpp"
#include "daemon/devices/recorder.hpp"

namespace accelstat {

/// Keeps one collector of one device going: starts it, reads it, and after a failure tries again
/// with a back-off. It logs changes of state and nothing else.
class Runner {
 public:
  static constexpr Duration kLongestBackOff = std::chrono::seconds{30};

  Runner(std::string device, const std::string& collector, Ledger& ledger,
         std::function<bool()> heartbeat);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { stop(); }

  /// Replaces the collector unless the options are the same.
  void accept(const Offer& offer);
  /// Lets the collector go. The counts are kept, in case it is offered again.
  void withdraw();
  [[nodiscard]] bool is_offered() const { return offer_.has_value(); }

  void poll(Time now, Duration interval);
  void stop() noexcept;

  [[nodiscard]] const CollectorStatus& status() const { return recorder_.status(); }

 private:
  Result<void> start_and_read();
  void change_state(State state, std::string_view why);

  std::string device_;
  Recorder recorder_;
  std::optional<Offer> offer_;
  std::unique_ptr<Collector> collector_;
  bool started_ = false;
  Duration back_off_{};
  Time retry_at_;
};

}  // namespace accelstat
