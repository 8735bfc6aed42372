#pragma once

#include <functional>

#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/sink.hpp"

namespace accelstat::host {

/// Adds a batch's executions, busy time and losses. A device that no probe has reported on has none
/// of these series: what it runs is not known to be nothing.
inline void count_kernels(
    Sink& sink, std::string_view engine, const ProbeBatch& batch,
    const std::function<std::string_view(const IdentityPtr&)>& partition_of = {}) {
  static constexpr std::array kMeasures{Measure{Quantity::executions, Method::exact},
                                        Measure{Quantity::busy_seconds, Method::exact}};
  for (const auto& [reason, count] : batch.losses) sink.health().loss(reason, count);
  batch.spans.write_to(sink.timeline());
  if (batch.kernels.empty()) return;
  for (const std::string_view reason : std::span{kDropNames}.first<kDropsOfKernels>())
    sink.health().loss(reason, 0);
  sink.health().loss(kQueueLoss, 0);
  sink.health().loss(kImplausibleLoss, 0);
  Meter meter;
  std::optional<std::string_view> partition;  // that meter's
  for (const auto& [launcher, launched] : batch.kernels) {
    const std::string_view own = partition_of ? partition_of(launcher.who) : "";
    if (std::exchange(partition, own) != own) meter = sink.meter({engine, kMeasures, own});
    Work work;
    work[Quantity::executions] = launched.executions;
    work[Quantity::busy_seconds] = launched.nanoseconds;
    meter.add_for(launcher.who, work);
  }
}

}  // namespace accelstat::host
