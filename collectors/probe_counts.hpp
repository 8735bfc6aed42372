#pragma once

#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/sink.hpp"

namespace accelstat::host {

/// Adds a batch's executions, busy time and losses. A device that no probe has reported on has none
/// of these series: what it runs is not known to be nothing.
inline void count_kernels(Sink& sink, std::string_view engine, const ProbeBatch& batch) {
  static constexpr std::array kMeasures{Measure{Quantity::executions, Method::exact},
                                        Measure{Quantity::busy_seconds, Method::exact}};
  for (const auto& [reason, count] : batch.losses) sink.health().loss(reason, count);
  batch.spans.write_to(sink.timeline());
  if (batch.kernels.empty()) return;
  for (const std::string_view reason : std::span{kDropNames}.first<kDropsOfKernels>())
    sink.health().loss(reason, 0);
  sink.health().loss(kQueueLoss, 0);
  sink.health().loss(kImplausibleLoss, 0);
  const Meter meter = sink.meter({engine, kMeasures});
  for (const auto& [launcher, launched] : batch.kernels) {
    Work work;
    work[Quantity::executions] = launched.executions;
    work[Quantity::busy_seconds] = launched.nanoseconds;
    meter.add_for(launcher.who, work);
  }
}

}  // namespace accelstat::host
