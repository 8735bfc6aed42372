#pragma once

#include <array>
#include <memory>

#include "collectors/collector.hpp"
#include "collectors/dpa/counter_source.hpp"
#include "collectors/dpa/roster.hpp"

namespace accelstat::dpa {

inline constexpr std::string_view kEngine = "dpa";

inline constexpr std::array<double, 13> kExecutionBounds{
    1e-6, 4e-6, 16e-6, 64e-6, 256e-6, 1e-3, 4e-3, 16e-3, 64e-3, 256e-3, 1, 4, 16};
inline constexpr Metric kExecutionTimes{
    "accelstat_dpa_execution_seconds", Metric::Type::histogram, "device",
    "Time from schedule-in to schedule-out, in event-tracer mode.", kExecutionBounds};

/// Turns what one type of counter holds into work.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Reports what has been counted since the last call.
  virtual Result<void> collect(Sink& sink, CounterSource& source, Roster& roster) = 0;
  /// Makes the next collect() a baseline, which reports no work.
  virtual void forget(Roster& roster) = 0;
  /// For a process whose counters are stopped, all collected, and about to start.
  virtual Result<void> prepare(CounterSource& source, Process& process) = 0;

  /// Valid after the first collect().
  [[nodiscard]] virtual Meter meter() const = 0;
};

std::unique_ptr<Reader> make_cumulative_reader();
std::unique_ptr<Reader> make_event_reader(const Counting& counting);

inline std::unique_ptr<Reader> make_reader(const Counting& counting) {
  return counting.type == CounterType::cumulative ? make_cumulative_reader()
                                                  : make_event_reader(counting);
}

}  // namespace accelstat::dpa
