#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "common/protocol/kernel_name.hpp"

namespace accelstat::probes {

/// The short names of kernels, by their ids. Any thread may add, and none waits or allocates. All
/// zeros is the empty state, so the pages cost nothing until they are used.
class Names {
 public:
  /// It reads `name` only for an id that is new. When there is no room, a kernel stays unnamed.
  void add(std::uint64_t kernel, const char* name) {
    if (kernel == 0 || name == nullptr) return;
    Slot* slot = slot_for(kernel);
    std::uint64_t none = 0;
    while (slot != nullptr && slot->kernel.load(std::memory_order_relaxed) != kernel) {
      if (slot->kernel.compare_exchange_strong(none, kernel, std::memory_order_relaxed)) {
        keep(*slot, kernel_names::ShortName{name}.text());
        return;
      }
      none = 0;
      slot = slot_for(kernel);
    }
  }

  /// A kernel's name, the first time that it is asked for on a connection; else empty. Connections
  /// are numbered from 1, and one thread at a time may ask.
  std::string_view take_unsent(std::uint64_t kernel, std::uint32_t connection) {
    Slot* slot = kernel != 0 ? slot_for(kernel) : nullptr;
    if (slot == nullptr || slot->sent_on == connection) return {};
    const std::uint32_t place = slot->place.load(std::memory_order_acquire);
    if (place == 0 || slot->kernel.load(std::memory_order_relaxed) != kernel) return {};
    slot->sent_on = connection;
    return {&text_[place >> 8U], place & 0xFFU};
  }

 private:
  struct Slot {
    std::atomic<std::uint64_t> kernel;
    std::atomic<std::uint32_t> place;  ///< the name's offset, and in the low byte its size
    std::uint32_t sent_on;
  };

  /// The kernel's own slot or an empty one; null if all that it could have are others'. ROCm's ids
  /// count up and stay side by side, while CUDA's are addresses.
  Slot* slot_for(std::uint64_t kernel) {
    const std::uint64_t home = kernel + (((kernel >> 17U) * 0x9E3779B97F4A7C15U) >> 47U);
    for (std::uint64_t step = 0; step < 64; ++step) {
      Slot& slot = slots_[(home + step) % slots_.size()];
      const std::uint64_t owner = slot.kernel.load(std::memory_order_relaxed);
      if (owner == kernel || owner == 0) return &slot;
    }
    return nullptr;
  }

  void keep(Slot& slot, std::string_view name) {
    const std::size_t offset = used_.fetch_add(name.size(), std::memory_order_relaxed);
    if (name.empty() || offset + name.size() > text_.size()) return;
    std::memcpy(&text_[offset], name.data(), name.size());
    slot.place.store(static_cast<std::uint32_t>((offset << 8U) | name.size()),
                     std::memory_order_release);
  }

  std::array<Slot, 131072> slots_;
  std::atomic<std::size_t> used_;
  std::array<char, std::size_t{8} << 20U> text_;
};

}  // namespace accelstat::probes
