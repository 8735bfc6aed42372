#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "common/protocol/wire.hpp"

namespace accelstat::probes {

/// Single kernels, for the daemon's timeline. Any thread may add, and none waits; one may take.
/// All zeros is the empty state.
class Dispatches {
 public:
  /// Returns false if there is no room.
  bool add(const wire::Dispatch& dispatch) {
    std::uint64_t place = added_.load(std::memory_order_relaxed);
    do {
      if (place >= taken_.load(std::memory_order_acquire) + slots_.size()) return false;
    } while (!added_.compare_exchange_weak(place, place + 1, std::memory_order_relaxed));
    Slot& slot = slots_[place % slots_.size()];
    slot.dispatch = dispatch;
    slot.is_filled.store(true, std::memory_order_release);
    return true;
  }

  /// Returns false if there is none.
  bool take(wire::Dispatch& dispatch) {
    const std::uint64_t place = taken_.load(std::memory_order_relaxed);
    Slot& slot = slots_[place % slots_.size()];
    if (!slot.is_filled.load(std::memory_order_acquire)) return false;
    dispatch = slot.dispatch;
    slot.is_filled.store(false, std::memory_order_relaxed);
    taken_.store(place + 1, std::memory_order_release);
    return true;
  }

  [[nodiscard]] bool is_empty() const { return added_ == taken_; }

  void clear() {
    wire::Dispatch forgotten{};
    for (std::size_t count = 0; count < slots_.size() && take(forgotten);) ++count;
  }

  /// A thread of the parent may have claimed a slot that it will never fill.
  void clear_after_fork() {
    for (; taken_ < added_; ++taken_) slots_[taken_ % slots_.size()].is_filled = false;
  }

 private:
  struct Slot {
    wire::Dispatch dispatch;
    std::atomic<bool> is_filled;
  };

  std::atomic<std::uint64_t> added_;
  std::atomic<std::uint64_t> taken_;
  std::array<Slot, 16384> slots_;
};

}  // namespace accelstat::probes
