#pragma once

#include "collectors/sink.hpp"

/// The figures of single GPU kernels, from a probe or from a profiler's file.
namespace accelstat::kernels {

inline constexpr std::array kMeasures{Measure{Quantity::executions, Method::exact},
                                      Measure{Quantity::busy_seconds, Method::exact}};

inline constexpr std::string_view kLabels =
    "device engine partition namespace pod container unit slurm_job_id kernel";
inline constexpr Metric kExecutions{"accelstat_kernel_executions_total", Metric::Type::counter,
                                    kLabels, "Kernels that have ended, by their short name."};
inline constexpr Metric kSeconds{"accelstat_kernel_busy_seconds_total", Metric::Type::counter,
                                 kLabels, "Time spent in kernels, by their short name."};
inline constexpr std::array kFamilies{Breakdown::Family{Quantity::executions, &kExecutions},
                                      Breakdown::Family{Quantity::busy_seconds, &kSeconds}};
inline constexpr Breakdown kByName{.name = "kernel",
                                   .labels = "kernel",
                                   .families = kFamilies,
                                   .share = 0.25,
                                   .below = Level::workload,
                                   .most_values = 64};

/// The meters of one engine and partition.
class Meters {
 public:
  Meters(Sink& sink, std::string_view engine, std::string_view partition, bool by_name)
      : totals_(sink.meter({engine, kMeasures, partition})) {
    if (by_name) names_ = sink.meter({engine, kMeasures, partition, &kByName});
  }

  /// `name` is short, and empty if it is not known.
  void add(const Owner& owner, std::string_view name, std::uint64_t executions,
           std::uint64_t nanoseconds) const {
    Work work;
    work[Quantity::executions] = executions;
    work[Quantity::busy_seconds] = nanoseconds;
    totals_.add(owner, work);
    if (names_) names_->add(owner, work, {name.empty() ? "unnamed" : name});
  }

 private:
  Meter totals_;
  std::optional<Meter> names_;
};

}  // namespace accelstat::kernels
