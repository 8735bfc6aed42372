#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/condition.hpp"
#include "common/timeline/writer.hpp"

namespace accelstat::timeline {

/// A Writer on a thread of its own, so that nobody waits for the disk. Any thread may call it.
class Queue {
 public:
  static constexpr std::size_t kMostEvents = 65536;

  /// `on_trouble` is called on that thread, now and then while writing fails.
  Queue(std::unique_ptr<Writer> writer, std::function<void(const std::string&)> on_trouble);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  /// It waits for the disk, unless close() has succeeded.
  ~Queue();

  /// Drops it if the queue is full.
  void add(Event event);
  /// Counts events that were dropped on their way here.
  void drop(std::uint64_t count);

  // Each returns whether all that was added had been written or dropped by the deadline.
  bool flush(Time deadline);
  bool close(Time deadline);

  /// Ends its thread, after a flush(). Nothing may be added until resume().
  void pause();
  void resume();

  void leave_to_parent() { writer_->leave_to_parent(); }

  [[nodiscard]] Tally tally() const;

 private:
  void run();
  void join();
  void write(std::vector<Event> events, bool flushes, bool closes);

  std::unique_ptr<Writer> writer_;
  std::function<void(const std::string&)> on_trouble_;
  std::size_t wake_at_;  ///< events
  Time quiet_until_;

  mutable std::mutex mutex_;
  Condition asked_;
  Condition answered_;
  std::vector<Event> events_;
  std::uint64_t flushes_asked_ = 0;
  std::uint64_t flushes_done_ = 0;
  bool is_closing_ = false;
  bool is_paused_ = true;
  std::uint64_t dropped_ = 0;
  Tally writers_tally_;
  std::thread thread_;
};

}  // namespace accelstat::timeline
