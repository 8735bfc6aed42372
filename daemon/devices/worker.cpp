#include "daemon/devices/worker.hpp"

#include <pthread.h>

#include <csignal>
#include <utility>

namespace accelstat {
namespace {

/// Leaves these to the event loop, so that they never interrupt a vendor's call.
void block_control_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

Worker::Worker(const std::string& name, std::function<void(Worker&)> body)
    : thread_([this, name = name.substr(0, 15), body = std::move(body)] {  // the kernel's limit
        block_control_signals();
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
