#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "probes/client/backlog.hpp"

namespace accelstat::probes {

/// Gives each CUDA kernel to the thread that launched it. The two come as separate records with
/// one correlation id, in either order. One thread at a time may use it.
class Launches {
 public:
  struct Kernel {
    std::uint32_t correlation;
    std::uint32_t gpu;
    std::uint64_t id;  ///< 0 if they are not told apart
    std::uint64_t start_ns;
    std::uint64_t nanoseconds;
  };

  void add_launch(std::uint32_t correlation, std::uint32_t thread) {
    if (used_ == kSlots / 2) {
      newer_ ^= 1U;
      std::memset(tables_[newer_].data(), 0, sizeof(Table));
      used_ = 0;
    }
    slot_of(tables_[newer_], correlation) = {correlation, thread};
    ++used_;
  }

  void add_kernel(const Kernel& kernel, Backlog& backlog) {
    if (!count(kernel, waiting_count_ == waiting_.size(), backlog)) {
      waiting_[waiting_count_++] = kernel;
    }
  }

  /// Tries the kernels whose launch had not come. Those that already waited at the last call with
  /// `ages` count with no thread.
  void retry(bool ages, Backlog& backlog) {
    std::size_t kept = 0;
    std::size_t kept_old = 0;
    for (std::size_t index = 0; index < waiting_count_; ++index) {
      const bool is_old = index < old_count_;
      if (count(waiting_[index], ages && is_old, backlog)) continue;
      waiting_[kept++] = waiting_[index];
      kept_old += is_old ? 1 : 0;
    }
    waiting_count_ = kept;
    old_count_ = ages ? kept : kept_old;
  }

 private:
  struct Slot {
    std::uint32_t correlation;
    std::uint32_t thread;  ///< 0 in an empty slot
  };

  static constexpr std::size_t kSlots = 65536;
  using Table = std::array<Slot, kSlots>;

  /// Ids mostly follow each other, and runs of 8 are kept together in a cache line.
  static Slot& slot_of(Table& table, std::uint32_t correlation) {
    std::size_t index = ((((correlation >> 3U) * 0x9E3779B1U) >> 19U) << 3U) | (correlation & 7U);
    while (table[index].thread != 0 && table[index].correlation != correlation) {
      index = (index + 9) % kSlots;
    }
    return table[index];
  }

  bool count(const Kernel& kernel, bool even_with_no_thread, Backlog& backlog) {
    std::uint32_t thread = slot_of(tables_[newer_], kernel.correlation).thread;
    if (thread == 0) thread = slot_of(tables_[newer_ ^ 1U], kernel.correlation).thread;
    if (thread == 0 && !even_with_no_thread) return false;
    backlog.add_one({kernel.gpu, thread, kernel.id, 1, kernel.nanoseconds, 0}, kernel.start_ns);
    return true;
  }

  /// Two generations, so that the last 32,768 launches at least are known.
  std::array<Table, 2> tables_;
  unsigned newer_;
  std::size_t used_;

  std::array<Kernel, 65536> waiting_;
  std::size_t waiting_count_;
  std::size_t old_count_;
};

}  // namespace accelstat::probes
