#include "collectors/host/proc/proc.hpp"

#include <pthread.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "common/base/condition.hpp"

namespace accelstat::host {
namespace {

/// A thread's id is not given out again so soon after it ends.
constexpr Duration kTrustThread = std::chrono::milliseconds{250};
constexpr Duration kKeepThread = std::chrono::seconds{2};

}  // namespace

/// Its thread shares it, and ends once it is dismissed and has no job.
struct Proc::Helper {
  void serve() {
    ::pthread_setname_np(::pthread_self(), "proc");
    std::unique_lock lock{mutex};
    while (true) {
      changed.wait(lock, [this] { return done < jobs.size() || is_dismissed; });
      if (done == jobs.size()) return;
      Job job = std::move(jobs[done]);
      lock.unlock();
      job();
      lock.lock();
      deadline = Clock::now() + kTimeout;
      if (++done == jobs.size()) changed.notify_all();
    }
  }

  /// Returns how many were done. If that is not all, the next is stuck and the rest are dropped.
  std::size_t run(std::vector<Job> next) {
    std::unique_lock lock{mutex};
    jobs = std::move(next);
    done = 0;
    deadline = Clock::now() + kTimeout;
    changed.notify_all();
    while (done < jobs.size() && Clock::now() < deadline) changed.wait_until(lock, deadline);
    jobs.resize(std::min(jobs.size(), done + 1));
    return done;
  }

  void dismiss() {
    const std::lock_guard lock{mutex};
    is_dismissed = true;
    changed.notify_all();
  }

  std::mutex mutex;
  Condition changed;
  std::vector<Job> jobs;
  std::size_t done = 0;
  Time deadline;  ///< for the job under way
  bool is_dismissed = false;
};

Proc::Proc(std::filesystem::path folder, std::filesystem::path rootfs)
    : folder_(std::move(folder)),
      rootfs_(std::move(rootfs)),
      has_host_pids_(shows_host_pids(folder_)) {}

Proc::~Proc() {
  for (const auto& helper : idle_) helper->dismiss();
}

std::size_t Proc::count_before_stuck(std::span<const std::uint64_t> pids) {
  const std::lock_guard lock{helper_mutex_};
  std::erase_if(stuck_, [](const auto& entry) { return entry.second.expired(); });
  const auto is_stuck = [this](std::uint64_t pid) { return stuck_.contains(pid); };
  return static_cast<std::size_t>(std::ranges::find_if(pids, is_stuck) - pids.begin());
}

std::shared_ptr<Proc::Helper> Proc::take_helper() {
  const std::lock_guard lock{helper_mutex_};
  if (!idle_.empty()) {
    auto helper = std::move(idle_.back());
    idle_.pop_back();
    return helper;
  }
  auto helper = std::make_shared<Helper>();
  try {
    std::thread{[helper] { helper->serve(); }}.detach();
  } catch (const std::system_error&) {
    return nullptr;  // the stuck ones have used up the daemon's threads
  }
  return helper;
}

std::size_t Proc::run(std::span<const std::uint64_t> pids, std::vector<Job> jobs) {
  const std::size_t wanted = count_before_stuck(pids);
  const std::shared_ptr<Helper> helper = wanted > 0 ? take_helper() : nullptr;
  if (!helper) return 0;
  jobs.resize(wanted);
  const std::size_t done = helper->run(std::move(jobs));
  const std::lock_guard lock{helper_mutex_};
  if (done == wanted) {
    idle_.push_back(helper);
    return done;
  }
  helper->dismiss();
  stuck_[pids[done]] = helper;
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

IdentityPtr Proc::find_thread(std::uint64_t tid, Time now) {
  if (tid == 0) return nullptr;
  KnownThread thread = recall_thread(tid, now);
  if (thread.who && now - thread.looked_up < kTrustThread) return thread.who;

  const auto identify = [before = thread.who](const std::filesystem::path& procfs,
                                              std::uint64_t id) {
    return identify_thread(procfs, id, before);
  };
  const auto found = has_host_pids_ ? read(tid, identify) : std::nullopt;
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
