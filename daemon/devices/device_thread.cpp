#include "daemon/devices/device_thread.hpp"

#include <algorithm>
#include <utility>

namespace accelstat {

DeviceThread::DeviceThread(const DeviceInfo& info, std::unique_ptr<Timeline> timeline,
                           std::function<void()> on_settled)
    : id_(info.id),
      timeline_(std::move(timeline)),
      on_settled_(std::move(on_settled)),
      device_(info, *this),
      snapshot_(std::make_shared<DeviceSnapshot>(DeviceSnapshot{info})) {}

bool DeviceThread::keep_going() {
  heard_from_ = Clock::now();
  return !stopping_;
}

void DeviceThread::assign(Assignment assignment) {
  std::unique_lock lock{mutex_};
  // A command that has not been taken yet still stands.
  for (const auto& [collector, command] :
       inbox_ ? inbox_->commands : std::map<std::string, Command>{}) {
    assignment.commands[collector] = std::max(assignment.commands[collector], command);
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
      device_.assign(*assignment);
      interval = assignment->poll_interval;
      has_offers = !assignment->offers.empty();
      publish();  // so that a collector that hangs in its first call has a name
    }
    device_.poll();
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
  std::unique_lock lock{mutex_};
  const bool has_just_settled = !settled_ && !inbox_;
  settled_ = !inbox_;
  const bool goes_on = running_ = has_offers || inbox_;
  lock.unlock();
  if (has_just_settled && on_settled_) on_settled_();
  return goes_on;
}

}  // namespace accelstat
