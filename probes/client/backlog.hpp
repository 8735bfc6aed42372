#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "common/protocol/wire.hpp"
#include "probes/client/dispatches.hpp"

namespace accelstat::probes {

/// Kernels that have ended and are not yet reported, added up by GPU, thread and kernel. Any thread
/// may add, and none ever waits or allocates: one that finds a shard taken goes on to the next.
/// All zeros is the empty state, so the pages cost nothing until they are used.
class Backlog {
 public:
  struct Entry {
    std::uint32_t gpu;
    std::uint32_t thread;
    std::uint64_t kernel;
    std::uint64_t executions;  ///< 0 in an empty slot
    std::uint64_t nanoseconds;
    std::uint64_t waves;
  };

  void add(const Entry& more) {
    for (std::size_t tried = 0; tried < kShards; ++tried) {
      Shard& shard = shards_[(more.thread + tried) % kShards];
      if (shard.is_taken.exchange(true, std::memory_order_acquire)) continue;
      const bool is_added = shard.add(more);
      shard.is_taken.store(false, std::memory_order_release);
      if (is_added) return;
    }
    drop(more.gpu, wire::Drop::no_room, more.executions);
  }

  /// One kernel, which began at `start_ns` on the vendor's clock.
  void add_one(const Entry& one, std::uint64_t start_ns) {
    add(one);
    if (keeps_dispatches.load(std::memory_order_relaxed) &&
        !dispatches.add(wire::make<wire::Dispatch>(one.gpu, one.thread, one.kernel, start_ns,
                                                   one.nanoseconds))) {
      drop(one.gpu, wire::Drop::timeline, 1);
    }
  }

  void drop(std::uint32_t gpu, wire::Drop reason, std::uint64_t count) {
    dropped(gpu, reason).fetch_add(count, std::memory_order_relaxed);
  }

  std::atomic<std::uint64_t>& dropped(std::uint32_t gpu, wire::Drop reason) {
    return dropped_[gpu % wire::kMostGpus][static_cast<std::size_t>(reason)];
  }

  static constexpr std::size_t kShards = 16;
  static constexpr std::size_t kMostInShard = 256;

  /// Moves a shard's entries to `entries`, and returns their number; 0 if it is being added to.
  std::size_t take(std::size_t index, std::array<Entry, kMostInShard>& entries) {
    Shard& shard = shards_[index];
    if (shard.is_taken.exchange(true, std::memory_order_acquire)) return 0;
    std::size_t count = 0;
    for (std::size_t slot = 0; count < shard.used; ++slot) {
      if (shard.slots[slot].executions == 0) continue;
      entries[count++] = shard.slots[slot];
      shard.slots[slot] = {};
    }
    shard.used = 0;
    shard.is_taken.store(false, std::memory_order_release);
    return count;
  }

  /// For a forked child, in which no other thread runs and one may have left a shard taken. It
  /// writes only to the pages that were in use.
  void clear_after_fork() {
    for (Shard& shard : shards_) {
      if (!shard.is_taken.load(std::memory_order_relaxed) && shard.used == 0) continue;
      shard.slots = {};
      shard.used = 0;
      shard.is_taken = false;
    }
    for (auto& counts : dropped_) {
      for (auto& count : counts) count.store(0, std::memory_order_relaxed);
    }
    dispatches.clear_after_fork();
  }

  alignas(64) std::atomic<bool> keeps_dispatches;
  alignas(64) Dispatches dispatches;

 private:
  /// A hash table that is at most half full.
  struct alignas(64) Shard {
    bool add(const Entry& more) {
      const std::uint64_t key =
          more.kernel + (std::uint64_t{more.thread} << 20U) + (std::uint64_t{more.gpu} << 48U);
      for (std::size_t slot = (key * 0x9E3779B97F4A7C15U) >> 55U;; ++slot) {
        Entry& entry = slots[slot % slots.size()];
        if (entry.executions == 0) {
          if (used == kMostInShard) return false;
          ++used;
          entry = more;
          return true;
        }
        if (entry.kernel == more.kernel && entry.thread == more.thread && entry.gpu == more.gpu) {
          entry.executions += more.executions;
          entry.nanoseconds += more.nanoseconds;
          entry.waves += more.waves;
          return true;
        }
      }
    }

    std::atomic<bool> is_taken;
    std::size_t used;
    std::array<Entry, kMostInShard * 2> slots;
  };

  std::array<Shard, kShards> shards_;
  std::array<std::array<std::atomic<std::uint64_t>, wire::kDropReasons>, wire::kMostGpus> dropped_;
};

}  // namespace accelstat::probes
