#pragma once

#include <list>
#include <mutex>
#include <tuple>

#include "common/protocol/open_ranges.hpp"
#include "probes/ranges/cuda_driver.hpp"
#include "probes/ranges/outbox.hpp"
#include "probes/ranges/tools.hpp"

namespace accelstat::ranges {

/// Ranges that two CUDA events time. The program's thread records them, and ours reads them later.
class CudaRanges {
 public:
  /// Of those that are open, and again of those that the GPU has yet to reach.
  static constexpr std::size_t kMostRanges = 4096;

  CudaRanges(Outbox& outbox, const Tools& tools) : outbox_(outbox), tools_(tools) {}

  void begin(const Call& call, const timeline::Track& thread, void* stream);
  void end(const Call& call, std::uint64_t thread, void* stream);
  void give_up_filtered();
  /// At exit, when the driver may be gone.
  void count_open();

  /// For the library's thread: counts those that the GPU has passed. Returns whether any is left.
  bool collect();

 private:
  using Key = std::tuple<std::uint64_t, void*, std::uint16_t, std::string>;

  struct Range {
    Record record;
    std::uint64_t nvtx_range;
    void* context = nullptr;
    void* begin = nullptr;  ///< null if it could not be recorded
    void* end = nullptr;
  };

  /// Returns false if it has to wait.
  bool settle(Range& range);
  void give_up(const Range& range, wire::Drop reason);

  Outbox& outbox_;
  const Tools& tools_;
  std::mutex mutex_;
  OpenRanges<Key, Range> open_{kMostRanges};
  std::list<Range> ended_;
  std::size_t unsettled_ = 0;
};

}  // namespace accelstat::ranges
