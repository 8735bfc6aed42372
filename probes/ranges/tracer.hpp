#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "common/base/condition.hpp"
#include "common/timeline/queue.hpp"
#include "probes/ranges/cuda_ranges.hpp"
#include "probes/ranges/daemon_link.hpp"
#include "probes/ranges/thread_ranges.hpp"

namespace accelstat::ranges {

/// The library's state in one process, and the thread that passes ranges on. It is made at the
/// first event, and never destroyed: other threads may use it while the program exits. The thread
/// runs only while one of the program's that has had ranges does, or it would keep a program alive
/// whose main() has called pthread_exit().
class Tracer {
 public:
  static constexpr std::size_t kMostAsyncRanges = 4096;

  explicit Tracer(Settings settings);

  /// For the calling thread. It lasts until its finish().
  ThreadRanges& add_thread();

  void begin_async(const Call& call, timeline::Track thread, std::uint64_t id);
  void end_async(const Call& call, std::uint64_t id);
  CudaRanges& cuda() { return cuda_; }
  /// Their ends will not be heard of, and a later one must not be taken for it.
  void give_up_filtered();

  void flush();
  /// At exit. The file then takes no more.
  void close();
  /// For a forked child, which makes a tracer of its own.
  void leave_to_parent();

 private:
  using AsyncKey = std::tuple<std::uint64_t, std::uint16_t, std::string>;
  struct Async {
    Record record;
    std::uint64_t id;
    std::uint64_t nvtx_range;
  };

  void give_up(const Async& range);
  void await_round(Time deadline);
  void run();
  /// Returns whether the library's thread is to end.
  bool rest_if_idle();
  void round(bool is_flush);
  void write(std::vector<Record> records);

  Settings settings_;
  Outbox outbox_;
  Tools tools_;
  CudaRanges cuda_{outbox_, tools_};
  timeline::Track process_;
  std::optional<DaemonLink> daemon_;
  std::optional<timeline::Queue> file_;

  std::mutex async_mutex_;
  OpenRanges<AsyncKey, Async> async_{kMostAsyncRanges};

  std::mutex mutex_;
  std::list<ThreadRanges> new_threads_;
  bool is_running_ = false;
  Condition flushed_;
  std::uint64_t flushes_asked_ = 0;
  std::uint64_t flushes_done_ = 0;

  // Only for the library's thread, while that runs.
  std::list<ThreadRanges> threads_;
  bool awaits_gpu_ = false;
};

}  // namespace accelstat::ranges
