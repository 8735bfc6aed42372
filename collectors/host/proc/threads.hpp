#pragma once

#include <filesystem>
#include <unordered_map>

#include "collectors/host/proc/tasks.hpp"
#include "common/base/clock.hpp"

namespace accelstat::host {

/// Tells whose the thread ids are that tracefs gives. One thread keeps one identity while it is
/// busy.
class Threads {
 public:
  explicit Threads(std::filesystem::path procfs)
      : procfs_(std::move(procfs)), has_host_pids_(shows_host_pids(procfs_)) {}

  void advance(Time now) {
    now_ = now;
    std::erase_if(known_, [&](const auto& entry) { return now - entry.second.looked_up > kKeep; });
  }

  /// Without its process, if that cannot be found.
  IdentityPtr find(std::uint64_t tid) {
    if (tid == 0) return nullptr;
    Known& thread = known_[tid];
    if (thread.who && now_ - thread.looked_up < kTrust) return thread.who;
    const auto found = has_host_pids_ ? identify_thread(procfs_, tid, thread.who) : std::nullopt;
    // The last events of a thread that has just ended are still its own.
    if (!found && thread.who) return thread.who;
    if (!thread.who || *thread.who != found) {
      thread.who = std::make_shared<Identity>(found.value_or(Identity{.thread = HostTask{tid}}));
    }
    thread.looked_up = now_;
    return thread.who;
  }

 private:
  /// A thread's id is not given out again so soon after it ends.
  static constexpr Duration kTrust = std::chrono::milliseconds{250};
  static constexpr Duration kKeep = std::chrono::seconds{2};

  struct Known {
    IdentityPtr who;
    Time looked_up;
  };

  std::filesystem::path procfs_;
  bool has_host_pids_;
  std::unordered_map<std::uint64_t, Known> known_;
  Time now_;
};

}  // namespace accelstat::host
