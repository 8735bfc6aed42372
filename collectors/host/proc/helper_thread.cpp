#include "collectors/host/proc/helper_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "common/base/condition.hpp"

namespace accelstat::host {

struct HelperThread::State {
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
      begun = Clock::now();
      if (++done == jobs.size()) changed.notify_all();
    }
  }

  std::mutex mutex;
  Condition changed;
  std::vector<Job> jobs;
  std::size_t done = 0;
  Time begun;  ///< of the job under way
  bool is_dismissed = false;
};

HelperThread::HelperThread() : state_(std::make_shared<State>()) {
  std::thread{[state = state_] { state->serve(); }}.detach();
}

HelperThread::~HelperThread() {
  const std::lock_guard lock{state_->mutex};
  state_->is_dismissed = true;
  state_->changed.notify_all();
}

std::size_t HelperThread::run(std::vector<Job> jobs, Duration timeout) {
  State& state = *state_;
  std::unique_lock lock{state.mutex};
  state.jobs = std::move(jobs);
  state.done = 0;
  state.begun = Clock::now();
  state.changed.notify_all();
  while (state.done < state.jobs.size() && Clock::now() < state.begun + timeout) {
    state.changed.wait_until(lock, state.begun + timeout);
  }
  state.jobs.resize(std::min(state.jobs.size(), state.done + 1));
  return state.done;
}

}  // namespace accelstat::host
