#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "collectors/drm/fdinfo/text.hpp"

namespace accelstat::fdinfo {

/// The memory that one fdinfo text states, region by region. It borrows from that text.
class Regions {
 public:
  /// Returns whether the key is one of memory.
  bool add(std::string_view key, std::string_view value);
  [[nodiscard]] Result<std::optional<HeldMemory>> held() const;

 private:
  struct Region {
    std::string_view name;
    std::size_t rank;  ///< of the key that gave its bytes; 0 is the best
    std::uint64_t bytes;
  };

  std::optional<std::uint64_t> bytes_in(std::string_view key, std::string_view value);
  void set(Region region);

  std::vector<Region> regions_;
  std::optional<std::uint64_t> allocated_;  ///< amdxdna's own figure
  std::string_view bad_key_;
};

}  // namespace accelstat::fdinfo
