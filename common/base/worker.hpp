#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "common/base/clock.hpp"
#include "common/base/condition.hpp"

namespace accelstat {

/// A thread that may be asked to stop, and that its owner can give up waiting for. The destructor
/// does wait, so a program with a stuck worker must leave without running it.
class Worker {
 public:
  /// `name` is what `top -H` shows.
  Worker(const std::string& name, std::function<void(Worker&)> body);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// For the body: sleeps until `deadline`, wake() or request_stop().
  void sleep_until(Time deadline);
  [[nodiscard]] bool is_stopping() const { return stopping_; }

  void wake();
  void request_stop();
  /// Returns whether the body had returned by `deadline`.
  bool wait_until(Time deadline);

 private:
  std::mutex mutex_;
  Condition changed_;
  bool woken_ = false;
  bool finished_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace accelstat
