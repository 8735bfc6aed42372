#include "common/timeline/queue.hpp"

#include <algorithm>
#include <utility>

#include "common/base/quiet_thread.hpp"

namespace accelstat::timeline {

using namespace std::chrono_literals;

Queue::Queue(std::unique_ptr<Writer> writer, std::function<void(const std::string&)> on_trouble)
    : writer_(std::move(writer)),
      on_trouble_(std::move(on_trouble)),
      wake_at_(std::min<std::size_t>(writer_->options().flush_every, 1024)) {
  resume();
}

Queue::~Queue() {
  close(Clock::now());
  join();
}

void Queue::join() {
  std::unique_lock lock{mutex_};
  std::thread ending = std::move(thread_);
  lock.unlock();
  if (ending.joinable()) ending.join();
}

void Queue::pause() {
  std::unique_lock lock{mutex_};
  is_paused_ = true;
  asked_.notify_one();
  lock.unlock();
  join();
}

void Queue::resume() {
  const std::lock_guard lock{mutex_};
  if (!is_paused_) return;
  thread_ = probes::start_quiet_thread("accelstat-file", [this] { run(); });
  is_paused_ = false;
}

void Queue::add(Event event) {
  const std::lock_guard lock{mutex_};
  if (events_.size() >= kMostEvents || is_closing_) {
    ++dropped_;
    return;
  }
  events_.push_back(std::move(event));
  if (events_.size() == wake_at_) asked_.notify_one();
}

void Queue::drop(std::uint64_t count) {
  const std::lock_guard lock{mutex_};
  dropped_ += count;
}

bool Queue::flush(Time deadline) {
  std::unique_lock lock{mutex_};
  if (is_paused_) return true;
  const std::uint64_t ours = is_closing_ ? flushes_asked_ : ++flushes_asked_;
  asked_.notify_one();
  return answered_.wait_until(lock, deadline, [&] { return flushes_done_ >= ours; });
}

bool Queue::close(Time deadline) {
  {
    const std::lock_guard lock{mutex_};
    if (!is_closing_) ++flushes_asked_;
    is_closing_ = true;
  }
  if (!flush(deadline)) return false;
  join();
  return true;
}

Tally Queue::tally() const {
  const std::lock_guard lock{mutex_};
  return {writers_tally_.written, writers_tally_.dropped + dropped_};
}

void Queue::run() {
  Time next_flush = Clock::now() + 1s;
  for (bool ends = false; !ends;) {
    std::unique_lock lock{mutex_};
    asked_.wait_until(lock, next_flush, [this] {
      return events_.size() >= wake_at_ || flushes_asked_ > flushes_done_ || is_paused_;
    });
    std::vector<Event> events = std::exchange(events_, {});
    const std::uint64_t asked = flushes_asked_;
    const bool flushes = asked > flushes_done_ || Clock::now() >= next_flush;
    const bool closes = is_closing_;
    ends = closes || is_paused_;
    lock.unlock();

    write(std::move(events), flushes, closes);
    if (flushes) next_flush = Clock::now() + 1s;

    lock.lock();
    writers_tally_ = writer_->tally();
    flushes_done_ = asked;
    answered_.notify_all();
  }
}

void Queue::write(std::vector<Event> events, bool flushes, bool closes) {
  for (Event& event : events) writer_->add(std::move(event));
  if (flushes) writer_->flush();
  if (closes) writer_->close();
  if (writer_->trouble().empty() || Clock::now() < quiet_until_) return;
  quiet_until_ = Clock::now() + 10min;
  on_trouble_(writer_->trouble());
}

}  // namespace accelstat::timeline
