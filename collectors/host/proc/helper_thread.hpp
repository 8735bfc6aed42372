#pragma once

#include <future>
#include <memory>
#include <vector>

#include "common/base/clock.hpp"

namespace accelstat::host {

/// A thread for calls that may never return. Destroying this never waits: the thread ends by
/// itself once its call has returned.
class HelperThread {
 public:
  using Job = std::packaged_task<void()>;

  /// Throws std::system_error if no thread can be started.
  HelperThread();
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  ~HelperThread();

  /// Returns how many were done. If that is not all, the next has taken longer than `timeout`, the
  /// rest are dropped, and this helper must be given no more.
  std::size_t run(std::vector<Job> jobs, Duration timeout);

  /// Expires when the thread has ended.
  [[nodiscard]] std::weak_ptr<void> lifetime() const { return state_; }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace accelstat::host
