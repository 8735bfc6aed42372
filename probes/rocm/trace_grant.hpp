#pragma once

#include <atomic>
#include <cstdint>

#include "probes/client/reporter.hpp"

namespace accelstat::probes {

/// One GPU's permission to trace a dispatch. The reporter's thread opens and closes it; the SDK's
/// threads fill it in between, in either order of trace and completion.
class GrantState {
 public:
  void open(std::uint64_t most_bytes);
  /// A trace that is under way is thrown away when it comes.
  void cancel();
  /// In a forked child.
  void leave_to_parent();
  /// Sends the trace if it is whole. Returns whether the grant goes on.
  bool advance(Reporter& reporter, std::uint32_t gpu);

  /// Returns true for the first dispatch of an open grant.
  bool claim(std::uint64_t dispatch, std::uint64_t kernel);
  void keep_trace(const void* bytes, std::size_t size);

  void note_completion(std::uint64_t dispatch, std::uint64_t thread) {
    if (dispatch == dispatch_.load(std::memory_order_relaxed) && dispatch != 0) {
      thread_.store(thread, std::memory_order_release);
    }
  }

 private:
  enum class Stage : std::uint8_t { closed, open, tracing, copying, traced };

  bool move(Stage from, Stage to) { return stage_.compare_exchange_strong(from, to); }

  std::atomic<Stage> stage_;
  std::atomic<std::uint64_t> dispatch_;
  std::atomic<std::uint64_t> kernel_;
  std::atomic<std::uint64_t> thread_;  ///< 0 until the dispatch is complete
  std::atomic<std::uint64_t> most_bytes_;
  GuardedDescriptor memory_;  ///< the SDK's thread's while copying, else the reporter's
  std::uint64_t deadline_;
};

}  // namespace accelstat::probes
