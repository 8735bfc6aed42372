#pragma once

#include <cstdint>
#include <span>

#include "collectors/dpa/records.hpp"
#include "common/base/clock.hpp"
#include "common/base/result.hpp"

namespace accelstat::dpa {

/// Where counters are read from: a card, or a recording of one.
class CounterSource {
 public:
  virtual ~CounterSource() = default;

  // Each span is valid until the next call of the same function.
  virtual Result<std::span<const Cumulative>> cumulative() = 0;
  /// Asked for all processes, a card answers for only one.
  virtual Result<std::span<const Event>> events(std::uint32_t process) = 0;
  [[nodiscard]] virtual std::uint32_t event_capacity() const = 0;

  /// For telling a call that failed from a process that has just ended. True if in doubt.
  virtual bool has_process(std::uint32_t process) = 0;

  /// 0 while it is unknown. It comes with the first report that has a process in it.
  virtual std::uint32_t timer_kilohertz() = 0;

  [[nodiscard]] virtual Time time_of_reading(Time now) const { return now; }
};

}  // namespace accelstat::dpa
