#pragma once

#include <cstdint>
#include <optional>
#include <utility>

namespace accelstat {

/// Follows a driver's total, which may step back a little, start again, or jump.
class RisingCounter {
 public:
  /// The rise since the last call; 0 for a baseline. Absent for a rise of more than `most`, from
  /// which it counts on. A step back of up to `slack` is waited out, and a larger one is a reset.
  std::optional<std::uint64_t> take(std::uint64_t value, std::uint64_t most, std::uint64_t slack) {
    if (highest_ && value < *highest_ && *highest_ - value <= slack) return 0;
    const std::uint64_t before = std::exchange(highest_, value).value_or(value);
    if (value <= before) return 0;
    return value - before <= most ? std::optional{value - before} : std::nullopt;
  }

 private:
  std::optional<std::uint64_t> highest_;
};

}  // namespace accelstat
