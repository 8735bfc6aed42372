#pragma once

#include <memory>
#include <mutex>

#include "collectors/host/proc/proc.hpp"
#include "collectors/host/spans.hpp"
#include "collectors/host/tracefs/trace_instance.hpp"
#include "collectors/host/tracefs/trace_pump.hpp"
#include "collectors/ranges/pairing.hpp"
#include "common/protocol/sums.hpp"

namespace accelstat::ranges {

/// The ranges that programs write to the trace_marker of our instance. It is not the instance of
/// `jobs`, whose events no flood of markers should push out.
class MarkerFeed {
 public:
  struct Batch {
    ranges::Sums<host::IdentityPtr> sums{};
    /// Asynchronous ranges, by who began them.
    ranges::Sums<host::IdentityPtr> async_sums{};
    host::Spans spans{};
    Pairing::Losses losses{};
    std::uint64_t lost_events = 0;
  };

  static Result<std::unique_ptr<MarkerFeed>> open(const Host& host, bool keeps_spans);

  /// All up to a moment ago. At the last, what is still open is unfinished. A failure is final.
  Result<Batch> take(bool is_last);

 private:
  MarkerFeed(const Host& host, bool keeps_spans) : keeps_spans_(keeps_spans), proc_(host.proc) {}

  Result<void> read_format();
  /// The mutex must be held.
  host::TracePump::Watch read();
  void take_record(const host::TraceRecord& record);
  void count(const Paired& range);

  bool keeps_spans_;
  std::unique_ptr<host::TraceInstance> instance_;
  std::uint16_t event_id_ = 0;
  host::TraceField thread_field_;
  host::TraceField text_field_;
  std::uint64_t opened_ns_ = nanoseconds_of(Clock::now());

  std::mutex mutex_;
  std::shared_ptr<host::Proc> proc_;
  Time now_;
  Pairing pairing_{[this](const Paired& range) { count(range); }};
  Batch batch_;
  Result<Time> outcome_;
  std::unique_ptr<host::TracePump> pump_;  ///< last, so that it ends first
};

}  // namespace accelstat::ranges
