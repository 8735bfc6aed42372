#include "collectors/drm/fdinfo/holdings.hpp"

namespace accelstat::fdinfo {

void Holdings::note(const host::OpenDescriptor& holder, const Client& client) {
  // amdgpu states nothing when it cannot take a lock, and the last figures then stand.
  if (client.memory && !*client.memory && !clients_.contains(client.id)) {
    forget(holder);
    return;
  }
  const auto [entry, is_new] = client_of_.try_emplace(holder, client.id);
  has_new_holders_ |= std::exchange(entry->second, client.id) != client.id || is_new;
  Holding& holding = clients_[client.id];
  if (!client.memory) holding.memory = Failure{client.memory.error()};
  if (client.memory && *client.memory) holding.memory = **client.memory;
}

void Holdings::forget(const host::OpenDescriptor& holder) {
  has_new_holders_ |= client_of_.erase(holder) > 0;
}

void Holdings::keep_only(const std::set<host::OpenDescriptor>& holders) {
  const auto has_gone = [&](const auto& entry) { return !holders.contains(entry.first); };
  has_new_holders_ |= std::erase_if(client_of_, has_gone) > 0;
  if (std::exchange(has_new_holders_, false)) regroup();
}

void Holdings::set_owner(std::uint64_t client, const host::IdentityPtr& owner) {
  if (const auto known = clients_.find(client); known != clients_.end())
    known->second.owner = owner;
}

void Holdings::regroup() {
  std::map<std::uint64_t, std::set<std::uint64_t>> pids;  // by client
  for (const auto& [holder, client] : client_of_) pids[client].insert(holder.pid);
  std::erase_if(clients_, [&](const auto& entry) { return !pids.contains(entry.first); });
  for (auto& [client, holding] : clients_) {
    if (holding.pids != pids.at(client)) holding.owner = nullptr;
    holding.pids = std::move(pids.at(client));
  }
}

void Holdings::report(Sink& sink, const ChooseOwner& choose_owner) {
  Memory* memory = sink.memory();
  if (memory == nullptr) return;
  for (auto& [client, holding] : clients_) {
    if (!holding.memory) sink.health().missing("memory", holding.memory.error());
    if (!holding.memory || *holding.memory == HeldMemory{}) continue;
    if (!sink.processes().is_live(holding.owner)) holding.owner = choose_owner(holding.pids);
    memory->hold({MemoryKind::device}, holding.owner, holding.memory->device, Rank::fallback);
    memory->hold({MemoryKind::host}, holding.owner, holding.memory->host, Rank::fallback);
  }
}

}  // namespace accelstat::fdinfo
