#include "daemon/devices/device_thread.hpp"

#include <algorithm>
#include <utility>

namespace accelstat {

DeviceThread::DeviceThread(const DeviceInfo& info, const Recorder::Tap& tap)
    : id_(info.id),
      device_(
          info,
          [this] {
            heard_from_ = Clock::now();
            return !stopping_;
          },
          tap),
      snapshot_(std::make_shared<DeviceSnapshot>(DeviceSnapshot{info})) {}

void DeviceThread::assign(Assignment assignment) {
  std::unique_lock lock{mutex_};
  // An order that has not been taken yet still stands.
  for (const auto& [collector, order] :
       inbox_ ? inbox_->orders : std::map<std::string, Command>{}) {
    assignment.orders[collector] = std::max(assignment.orders[collector], order);
  }
  inbox_ = std::move(assignment);
  settled_ = false;
  const bool was_running = std::exchange(running_, true);
  lock.unlock();
  if (was_running && worker_) {
    worker_->wake();
  } else {
    worker_.emplace(id_, [this](Worker& worker) { run(worker); });
  }
}

DeviceView DeviceThread::view(Time now) const {
  const std::lock_guard lock{mutex_};
  return {snapshot_, heard_from_.load() <= now - kStallAfter, settled_};
}

bool DeviceThread::is_running() const {
  const std::lock_guard lock{mutex_};
  return running_;
}

void DeviceThread::request_stop() {
  stopping_ = true;
  if (worker_) worker_->request_stop();
}

bool DeviceThread::wait_until(Time deadline) { return !worker_ || worker_->wait_until(deadline); }

void DeviceThread::run(Worker& worker) {
  Duration interval{};
  bool has_offers = false;
  while (!worker.is_stopping()) {
    const Time now = Clock::now();
    heard_from_ = now;
    if (const auto assignment = take_assignment()) {
      device_.assign(*assignment, now);
      interval = assignment->poll_interval;
      has_offers = !assignment->offers.empty();
      publish();  // so that a collector that hangs in its first call has a name
    }
    device_.poll(now);
    publish();
    heard_from_ = kResting;
    if (!finish_round(has_offers)) return;
    worker.sleep_until(now + interval);
  }
  device_.shut_down();
}

std::optional<Assignment> DeviceThread::take_assignment() {
  const std::lock_guard lock{mutex_};
  return std::exchange(inbox_, std::nullopt);
}

void DeviceThread::publish() {
  auto snapshot = std::make_shared<const DeviceSnapshot>(device_.snapshot());
  const std::lock_guard lock{mutex_};
  snapshot_.swap(snapshot);  // the old one is freed after the lock is released
}

bool DeviceThread::finish_round(bool has_offers) {
  const std::lock_guard lock{mutex_};
  settled_ = !inbox_;
  running_ = has_offers || inbox_;
  return running_;
}

}  // namespace accelstat
