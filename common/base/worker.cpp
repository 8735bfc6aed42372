#include "common/base/worker.hpp"

#include <pthread.h>

#include <utility>

#include "common/base/signals.hpp"

namespace accelstat {

Worker::Worker(const std::string& name, std::function<void(Worker&)> body)
    : thread_([this, name = name.substr(0, 15), body = std::move(body)] {  // the kernel's limit
        // These are for the event loop, and must never interrupt a vendor's call.
        block_signals({SIGHUP, SIGINT, SIGTERM});
        ::pthread_setname_np(::pthread_self(), name.c_str());
        body(*this);
        const std::lock_guard lock{mutex_};
        finished_ = true;
        changed_.notify_all();
      }) {}

Worker::~Worker() {
  request_stop();
  thread_.join();
}

void Worker::sleep_until(Time deadline) {
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, deadline, [this] { return std::exchange(woken_, false) || stopping_; });
}

void Worker::wake() {
  const std::lock_guard lock{mutex_};
  woken_ = true;
  changed_.notify_all();
}

void Worker::request_stop() {
  stopping_ = true;
  wake();
}

bool Worker::wait_until(Time deadline) {
  std::unique_lock lock{mutex_};
  return changed_.wait_until(lock, deadline, [this] { return finished_; });
}

}  // namespace accelstat
