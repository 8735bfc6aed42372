#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "collectors/host/proc/tasks.hpp"
#include "collectors/model/meter_spec.hpp"

namespace accelstat {

/// Where memory lies: on the card, or in the host's RAM.
enum class MemoryKind : std::uint8_t { device, host };

constexpr std::string_view name_of(MemoryKind kind) {
  return std::array{"device", "host"}.at(static_cast<std::size_t>(kind));
}

struct MemoryPool {
  MemoryKind kind = MemoryKind::device;
  std::string_view partition{};
};

/// Takes what is held of a device's memory. A figure stands for one poll, so a collector that lets
/// its device sleep gives its last ones again. The device adds the peaks and the held seconds.
class Memory {
 public:
  virtual ~Memory() = default;

  /// Calls for one process add up. Its fallback figure counts only where it has no other.
  virtual void hold(MemoryPool pool, const host::IdentityPtr& who, std::uint64_t bytes,
                    Rank rank) = 0;
  /// The driver's own figures.
  virtual void set_used(MemoryPool pool, std::uint64_t bytes) = 0;
  virtual void set_capacity(MemoryPool pool, std::uint64_t bytes) = 0;
  /// Whether a collector has set either of those in this poll.
  [[nodiscard]] virtual bool has_own_figures() const = 0;
};

}  // namespace accelstat
