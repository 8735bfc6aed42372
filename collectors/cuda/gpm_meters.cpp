#include "collectors/cuda/gpm_meters.hpp"

#include <algorithm>
#include <cmath>

#include "collectors/model/losses.hpp"

namespace accelstat::cuda {
namespace {

constexpr std::array kCoreKinds{std::pair{"any", &nvml::Activity::cores},
                                std::pair{"tensor", &nvml::Activity::tensor}};

Meter core_meter(Sink& sink, std::string_view kind, std::string_view partition) {
  static constexpr std::array kMeasures{
      Measure{Quantity::estimated_core_seconds, Method::estimated}};
  return sink.meter(
      {.engine = kEngine, .measures = kMeasures, .partition = partition, .label = {"kind", kind}});
}

/// Valid while the users are.
Owner owner_among(Sink& sink, const std::vector<host::IdentityPtr>& users) {
  if (users.empty()) return {};
  const Owner first = sink.processes().owner(users.front());
  if (users.size() == 1) return first;
  const bool is_one_workload = std::ranges::all_of(
      users, [&](const auto& who) { return who->workload == users.front()->workload; });
  return {.workload = is_one_workload ? first.workload : nullptr};
}

}  // namespace

void CoreSeconds::accrue(Sink& sink, const Result<nvml::Activity>& activity) {
  if (!activity) {
    sink.health().missing("core seconds", activity.error());
    return;
  }
  sink.health().loss(kImplausibleLoss, activity->implausible);
  for (const auto& [kind, time] : kCoreKinds) {
    if (const auto& more = *activity.*time) waiting_.*time = (waiting_.*time).value_or(0) + *more;
  }
}

void CoreSeconds::bill(Sink& sink, const host::Shares& busy) {
  for (const auto& [kind, time] : kCoreKinds) {
    const auto nanoseconds = std::exchange(waiting_.*time, std::nullopt);
    if (!nanoseconds) continue;
    const Meter meter = core_meter(sink, kind, "");
    if (*nanoseconds == 0) continue;
    busy.divide(amount_of(Quantity::estimated_core_seconds, *nanoseconds),
                [&](const host::IdentityPtr& who, const Work& part) { meter.add_for(who, part); });
  }
}

Result<void> bill_instance(Sink& sink, const nvml::Instance& instance, const Holders& holders) {
  if (!instance.activity) {
    const auto& [reason, message, remedy] = instance.activity.error();
    return fail(remedy, reason, "no busy time under MIG, only memory and allocations: {}", message);
  }
  const nvml::Activity& activity = *instance.activity;
  sink.health().loss(kImplausibleLoss, activity.implausible);
  if (activity.is_too_soon) sink.defer_usage(false);
  const std::string partition = partition_named(instance.id);
  const std::vector<host::IdentityPtr> users = holders.users_of(partition);
  const auto add = [&](const Meter& meter, Quantity quantity, std::uint64_t time, double weight) {
    const auto weighted =
        static_cast<std::uint64_t>(std::round(static_cast<double>(time) * weight));
    if (weighted > 0) meter.add(owner_among(sink, users), amount_of(quantity, weighted));
  };
  const std::uint64_t busy = activity.busy.value_or(0);
  add(sink.meter({kEngine, kUseMeasures, partition}), Quantity::estimated_busy_seconds, busy, 1);
  if (const auto usage = sink.usage({kEngine, Method::estimated, Rank::only, partition}))
    add(*usage, Quantity::usage_seconds, busy, instance.share);
  for (const auto& [kind, time] : kCoreKinds) {
    if (const auto& nanoseconds = activity.*time) {
      add(core_meter(sink, kind, partition), Quantity::estimated_core_seconds, *nanoseconds,
          instance.share);
    }
  }
  return {};
}

}  // namespace accelstat::cuda
