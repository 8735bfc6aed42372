#pragma once

#include <cstdint>
#include <string_view>

#include "collectors/drm/oa/report.hpp"
#include "common/base/result.hpp"

namespace accelstat::oa {

/// Oldest first.
enum class Generation : std::uint8_t { haswell, gen8, gen9, gen11, gen12, xe_hpg, xe2 };

struct Platform {
  std::string_view name;
  /// How the `chipset` of its sets begins in Intel's XML.
  std::string_view chipset;
  Generation generation;
  std::uint32_t threads_per_eu;

  [[nodiscard]] Format format() const;
};

/// Fails with Reason::unsupported for a chip whose OA unit we do not know.
Result<Platform> platform_of(std::uint32_t pci_id);

}  // namespace accelstat::oa
