#include "collectors/drm/fdinfo/client_owners.hpp"

#include <algorithm>
#include <tuple>

namespace accelstat::fdinfo {
namespace {

using namespace std::chrono_literals;

/// These hold a device open on behalf of whoever uses it.
bool is_broker(const host::HostTask& process) {
  return process.id == 1 || process.name == "systemd-logind" || process.name == "elogind" ||
         process.name == "seatd";
}

}  // namespace

host::IdentityPtr ClientOwners::choose(const Setup& setup, const std::set<std::uint64_t>& pids,
                                       Time now) {
  std::vector<host::HostTask> processes;
  for (const std::uint64_t pid : pids) {
    if (auto process = host::find_process(setup.procfs, pid)) {
      processes.push_back(*std::move(process));
    }
  }
  if (processes.empty()) return nullptr;
  const Time lately = now - (setup.poll_interval * 2) - 10s;
  const host::HostTask chosen = std::ranges::min(processes, {}, [&](const host::HostTask& process) {
    return std::tuple{!setup.shared->history.has_submitted(process.id, lately), is_broker(process),
                      process.born, process.id};
  });
  host::IdentityPtr& owner = by_pid_[chosen.id];
  if (!owner || owner->process != chosen) {
    owner = std::make_shared<host::Identity>(host::identify_process(setup.procfs, chosen));
  }
  return owner;
}

void ClientOwners::keep_only(const std::set<host::OpenDescriptor>& holders) {
  std::erase_if(by_pid_, [&](const auto& owner) {
    const auto held = holders.lower_bound({owner.first, 0});
    return held == holders.end() || held->pid != owner.first;
  });
}

}  // namespace accelstat::fdinfo
