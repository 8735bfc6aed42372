#pragma once

#include <pthread.h>

#include <algorithm>
#include <ctime>
#include <mutex>

#include "common/base/clock.hpp"

namespace accelstat {

/// A condition variable whose timed waits go by Clock. Built for glibc 2.28, the standard one waits
/// by the date, and so sleeps on for as long as the date is set back.
class Condition {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Condition() {
    pthread_condattr_t attributes;
    ::pthread_condattr_init(&attributes);
    ::pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    ::pthread_cond_init(&condition_, &attributes);
    ::pthread_condattr_destroy(&attributes);
  }
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition() { ::pthread_cond_destroy(&condition_); }

  void notify_one() { ::pthread_cond_signal(&condition_); }
  void notify_all() { ::pthread_cond_broadcast(&condition_); }

  void wait(Lock& lock, auto is_ready) {
    while (!is_ready()) ::pthread_cond_wait(&condition_, lock.mutex()->native_handle());
  }

  /// It may return early. False means that the deadline has passed.
  bool wait_until(Lock& lock, Time deadline) {
    const std::uint64_t nanoseconds = nanoseconds_of(std::max(deadline, Time{}));
    const timespec until{static_cast<time_t>(nanoseconds / 1'000'000'000),
                         static_cast<long>(nanoseconds % 1'000'000'000)};
    return ::pthread_cond_timedwait(&condition_, lock.mutex()->native_handle(), &until) == 0;
  }

  /// Returns the last answer of `is_ready`.
  bool wait_until(Lock& lock, Time deadline, auto is_ready) {
    while (!is_ready()) {
      if (!wait_until(lock, deadline)) return is_ready();
    }
    return true;
  }

  bool wait_for(Lock& lock, Duration longest, auto is_ready) {
    return wait_until(lock, Clock::now() + longest, is_ready);
  }

 private:
  pthread_cond_t condition_{};
};

}  // namespace accelstat
