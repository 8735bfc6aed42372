#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "collectors/drm/fdinfo/collector.hpp"

namespace accelstat::fdinfo {

/// Decides which process a client's work is billed to.
class ClientOwners {
 public:
  /// Of the processes that hold a client, one that submits jobs, else the oldest. Null if all have
  /// exited.
  host::IdentityPtr choose(const Setup& setup, const std::set<std::uint64_t>& pids, Time now);
  void keep_only(const std::set<host::OpenDescriptor>& holders);

 private:
  std::map<std::uint64_t, host::IdentityPtr> by_pid_;
};

}  // namespace accelstat::fdinfo
