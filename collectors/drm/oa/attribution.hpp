#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <span>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/drm/job_history.hpp"
#include "common/base/clock.hpp"

namespace accelstat::oa {

inline constexpr Metric kUnattributedCycles{"accelstat_oa_unattributed_cycles_total",
                                            Metric::Type::counter, "device reason",
                                            "Busy cycles whose process is not known, by reason."};

/// The work of one interval, and the time that surely holds it.
struct Slice {
  Work work;
  bool has_loss = false;
  std::pair<Time, Time> time{};  ///< not needed with a loss
};

/// Gives cycles and instructions to the thread or process that provably ran alone. The hardware's
/// context ids are no help: they are reused, and nothing links them to a process.
class Attribution {
 public:
  void add(const Slice& slice) { waiting_.push_back(slice); }
  /// Reports the slices that jobs has caught up with, and at the last all of them.
  void report(Sink& sink, Meter meter, drm::JobHistory& history, bool is_last);

 private:
  std::deque<Slice> waiting_;
  /// Of the last poll, some of whose slices may still wait.
  std::set<std::uint64_t> last_untraced_;
};

/// Shares cycles and instructions among processes by their busy time, as estimates.
class Estimate {
 public:
  static std::vector<Measure> measures_for(std::span<const Measure> exact);

  void add(const Work& counted);
  void add_busy(const host::Shares& busy) { shares_.add(busy); }
  void report(Meter meter, Time now, bool is_last);

 private:
  Work work_;
  host::Shares shares_;
  Time window_end_;
  bool was_lopsided_ = false;
};

}  // namespace accelstat::oa
