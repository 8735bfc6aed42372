#include "collectors/host/proc/proc.hpp"

#include <algorithm>
#include <system_error>

namespace accelstat::host {
namespace {

/// A thread's id is not given out again so soon after it ends.
constexpr Duration kTrustThread = std::chrono::milliseconds{250};
constexpr Duration kKeepThread = std::chrono::seconds{2};

}  // namespace

Proc::Proc(std::filesystem::path folder, std::filesystem::path rootfs)
    : folder_(std::move(folder)),
      rootfs_(std::move(rootfs)),
      has_host_pids_(shows_host_pids(folder_)) {}

std::size_t Proc::count_before_stuck(std::span<const std::uint64_t> pids) {
  const std::lock_guard lock{stuck_mutex_};
  std::erase_if(stuck_, [](const auto& entry) { return entry.second.expired(); });
  const auto is_stuck = [this](std::uint64_t pid) { return stuck_.contains(pid); };
  return static_cast<std::size_t>(std::ranges::find_if(pids, is_stuck) - pids.begin());
}

Proc::Helper& Proc::callers_helper() {
  static thread_local Helper helper;
  return helper;
}

std::size_t Proc::run(Helper& helper, std::span<const std::uint64_t> pids,
                      std::vector<HelperThread::Job> jobs) {
  const std::size_t wanted = count_before_stuck(pids);
  if (wanted == 0) return 0;
  try {
    if (!helper) helper.emplace();
  } catch (const std::system_error&) {
    return 0;  // the stuck ones have used up the daemon's threads
  }
  jobs.resize(wanted);
  const std::size_t done = helper->run(std::move(jobs), kTimeout);
  if (done == wanted) return done;
  const std::lock_guard lock{stuck_mutex_};
  stuck_[pids[done]] = helper->lifetime();
  helper.reset();
  return done + 1;
}

Proc::KnownThread Proc::recall_thread(std::uint64_t tid, Time now) {
  const std::lock_guard lock{threads_mutex_};
  if (now >= next_sweep_) {
    next_sweep_ = now + kTrustThread;
    std::erase_if(threads_,
                  [&](const auto& entry) { return now - entry.second.found > kKeepThread; });
  }
  const auto known = threads_.find(tid);
  return known != threads_.end() ? known->second : KnownThread{};
}

std::optional<Identity> Proc::look_up_thread(std::uint64_t tid, const IdentityPtr& before) {
  const auto identify = [before](const std::filesystem::path& procfs, std::uint64_t id) {
    return identify_thread(procfs, id, before);
  };
  const std::lock_guard lock{tracefs_mutex_};
  auto answers = ask_on(tracefs_helper_, {&tid, 1}, identify);
  return is_ready(answers.front()) ? answers.front().get() : std::nullopt;
}

IdentityPtr Proc::find_thread(std::uint64_t tid, Time now) {
  if (tid == 0) return nullptr;
  KnownThread thread = recall_thread(tid, now);
  if (thread.who && now - thread.looked_up < kTrustThread) return thread.who;

  const auto found = has_host_pids_ ? look_up_thread(tid, thread.who) : std::nullopt;
  // The last events of a thread that has just ended are still its own.
  if (found || !thread.who) {
    if (!thread.who || *thread.who != found)
      thread.who = std::make_shared<Identity>(found.value_or(Identity{.thread = HostTask{tid}}));
    thread.found = now;
  }
  thread.looked_up = now;
  const std::lock_guard lock{threads_mutex_};
  threads_[tid] = thread;
  return thread.who;
}

}  // namespace accelstat::host
