#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "collectors/simulated/oa_unit.hpp"
#include "collectors/simulated/shared_memory.hpp"
#include "common/base/clock.hpp"

namespace accelstat::simulated {

/// An Intel GPU that runs at 1 GHz, and what its driver keeps for OA. Hold its lock to use it.
struct IntelCard : Lockable {
  /// The command streamer's.
  static constexpr std::uint64_t kTimerHertz = 19'200'000;

  struct Config {
    int id;  ///< 0 if the place is free
    std::array<char, 36> guid;
    std::size_t busy_counter, instruction_counter;
  };

  void power_on(std::uint32_t id, bool xe, Time time);

  /// Twice the command streamer's on DG2 and Meteor Lake.
  [[nodiscard]] std::uint64_t oa_hertz() const;
  /// At `time`. The OA timer's low 32 bits wrap a second after power_on().
  [[nodiscard]] std::uint64_t oa_ticks(Time time) const;
  [[nodiscard]] std::uint64_t timer_ticks(Time time) const;

  /// Works and reports until `time`.
  void advance(Time time);
  void submit(std::uint32_t context, std::uint64_t cycles);
  /// Loses reports as a full ring does. i915 then starts anew, while xe still gives the oldest.
  void overflow();
  /// Moves whole reports or records to `buffer`, and returns their size.
  std::size_t take(std::span<char> buffer);
  void enable();

  std::uint32_t pci_id;
  bool is_xe;
  // Set these to make the driver refuse.
  bool is_unplugged, lacks_oa, is_paranoid, hides_timer;
  /// The unit skips this many of its next reports.
  std::uint32_t reports_to_skip;

  Time powered_on, now;
  std::uint64_t cycles_to_do;
  OaUnit unit;

  std::array<Config, 8> configs;
  int last_config_id;
  bool is_enabled;
  std::uint32_t exponent;
  Time next_report;
  /// The unit's status register, and on xe the driver's copy from its last read.
  std::uint32_t status, last_status;
  std::size_t ring_begin, ring_end;
  std::array<char, std::size_t{16} << 20> ring;

  static constexpr std::uint32_t kReportLost = 1;
  static constexpr std::uint32_t kBufferOverflow = 2;
  static constexpr std::uint32_t kCounterOverflow = 4;

 private:
  void run_until(Time time);
  void write_report(OaUnit::Cause cause);
};

}  // namespace accelstat::simulated
