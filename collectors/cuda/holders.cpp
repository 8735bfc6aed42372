#include "collectors/cuda/holders.hpp"

#include <algorithm>
#include <utility>

namespace accelstat::cuda {

void Holders::update(Sink& sink, const nvml::Reading& reading) {
  update_pools(reading);
  earlier_ = std::exchange(holdings_, {});
  why_unknown_.reset();
  if (!has_pids_) {
    why_unknown_ = {Reason::unsupported, "run the daemon in the host's pid namespace"};
  } else if (!reading.holders) {
    why_unknown_ = reading.holders.error();
  }
  if (why_unknown_) return;
  for (const auto& [pid, instance, bytes] : *reading.holders) {
    const host::IdentityPtr who = sink.processes().find_holder(pid);
    const bool is_in_instance = reading.is_mig && instance != nvml::kNoInstance;
    if (who) holdings_.push_back({who, is_in_instance ? partition_named(instance) : "", bytes});
    if (!bytes) why_unknown_ = {Reason::unsupported, "NVML gives no figure for some processes"};
  }
}

/// The whole GPU's figures would have each instance's in them again.
void Holders::update_pools(const nvml::Reading& reading) {
  pools_.clear();
  if (!reading.instances || reading.instances->empty()) {
    pools_.emplace("", reading.memory);
    return;
  }
  for (const nvml::Instance& instance : *reading.instances)
    pools_.emplace(partition_named(instance.id), instance.memory);
}

void Holders::report(Sink& sink) const {
  Memory* memory = sink.memory();
  if (memory == nullptr) return;
  for (const auto& [partition, use] : pools_) {
    if (!use) sink.health().missing("the device's memory", use.error());
    if (!use || use->capacity == 0) continue;
    memory->set_used({MemoryKind::device, partition}, use->used);
    memory->set_capacity({MemoryKind::device, partition}, use->capacity);
  }
  if (why_unknown_) sink.health().missing("each process's memory", *why_unknown_);
  for (const auto& [who, partition, bytes] : holdings_) {
    if (bytes && sink.processes().is_live(who))
      memory->hold({MemoryKind::device, partition}, who, *bytes, Rank::only);
  }
}

std::string_view Holders::partition_of(const host::IdentityPtr& who) const {
  if (!who || !who->process) return {};
  for (const auto* list : {&holdings_, &earlier_}) {
    for (const Holding& holding : *list) {
      if (holding.who->process->id == who->process->id) return holding.partition;
    }
  }
  return {};
}

std::vector<host::IdentityPtr> Holders::users_of(std::string_view partition) const {
  std::vector<host::IdentityPtr> users;
  for (const auto* list : {&holdings_, &earlier_}) {
    for (const Holding& holding : *list) {
      if (holding.partition == partition && std::ranges::count(users, holding.who) == 0)
        users.push_back(holding.who);
    }
  }
  return users;
}

}  // namespace accelstat::cuda
