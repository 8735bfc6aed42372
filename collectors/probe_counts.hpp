#pragma once

#include <functional>

#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/kernels.hpp"

namespace accelstat::host {

/// Adds a batch's executions, busy time and losses. A device that no probe has reported on has none
/// of these series: what it runs is not known to be nothing.
inline void count_kernels(
    Sink& sink, std::string_view engine, const ProbeBatch& batch,
    const std::function<std::string_view(const IdentityPtr&)>& partition_of = {}) {
  for (const auto& [reason, count] : batch.losses) sink.health().loss(reason, count);
  batch.spans.write_to(sink.timeline());
  if (batch.kernels.empty()) return;
  for (const std::string_view reason : std::span{kDropNames}.first<kDropsOfKernels>())
    sink.health().loss(reason, 0);
  for (const std::string_view reason :
       {loss_for(wire::Drop::refused), kQueueLoss, kImplausibleLoss})
    sink.health().loss(reason, 0);
  std::map<std::string_view, kernels::Meters> meters;  // by partition
  for (const auto& [launcher, launched] : batch.kernels) {
    const std::string_view partition = partition_of ? partition_of(launcher.who) : "";
    meters.try_emplace(partition, sink, engine, partition, sink.wants(Extra::kernel_names))
        .first->second.add(sink.processes().owner(launcher.who),
                           launcher.name ? std::string_view{*launcher.name} : "",
                           launched.executions, launched.nanoseconds);
  }
}

}  // namespace accelstat::host
