#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/drm/oa/decoder.hpp"
#include "collectors/drm/oa/metric_set.hpp"
#include "collectors/drm/oa/properties.hpp"
#include "collectors/drm/oa/sums.hpp"

namespace accelstat::oa {

inline constexpr std::string_view kEngine = "render";

inline constexpr Metric kCounter{
    "accelstat_oa_counter", Metric::Type::gauge, "device set counter units",
    "A counter of the OA metric set, over the last aggregation period that has ended."};

struct Reading {
  std::string counter;
  std::string units;
  double value;
};

/// By RegisterKind.
using Registers = std::array<std::vector<Register>, 3>;

/// A metric set on one chip.
class Metrics {
 public:
  Metrics(MetricSet set, Chip chip, const Properties& overrides);

  [[nodiscard]] const MetricSet& set() const { return set_; }
  [[nodiscard]] const Chip& chip() const { return chip_; }

  /// Those that apply to this chip.
  [[nodiscard]] Result<Registers> registers() const;

  /// Those of cycles and instructions that the set counts.
  [[nodiscard]] std::vector<Measure> measures() const;
  [[nodiscard]] Work work_in(const Interval& interval) const;
  /// Whether an interval is so long that a 32-bit count of cycles may have wrapped unseen.
  [[nodiscard]] bool may_hide_wrap(const Interval& interval) const;
  /// Whether it claims far more than any GPU could do in its time.
  [[nodiscard]] bool outruns_time(const Interval& interval) const;
  /// Whether it claims more busy cycles than its own clock had, or has no clock to vouch for them.
  [[nodiscard]] bool outruns_clock(const Interval& interval) const;

  /// Each counter that this chip has, and whose equation has all that it needs.
  [[nodiscard]] std::vector<Reading> evaluate(const Sums& sums) const;
  /// Makes those the series of kCounter.
  void publish(Sink& sink, const Sums& sums) const;
  /// Says why counters are left out, if any are.
  [[nodiscard]] std::vector<std::string> lacks() const;

 private:
  [[nodiscard]] std::optional<Number> property(const std::string& name) const;
  /// Absent if a property is not known.
  [[nodiscard]] std::optional<bool> holds(const std::optional<Equation>& availability) const;
  [[nodiscard]] std::optional<Field> source_of(std::string_view counter) const;

  MetricSet set_;
  Chip chip_;
  std::optional<Field> busy_;
  std::optional<Field> instructions_;
};

/// Adds to the sink's losses, and so makes their series exist.
void report_losses(Sink& sink, const Losses& losses, std::uint64_t bad_intervals);

}  // namespace accelstat::oa
