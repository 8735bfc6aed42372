#pragma once

#include <array>
#include <cstdint>

#include "collectors/drm/oa/records.hpp"
#include "collectors/drm/oa/report.hpp"

namespace accelstat::oa {

struct DeviceRecord {
  std::uint64_t timer_hertz;
  std::uint32_t pci_id, revision, least_hertz, most_hertz, engine_class, engine_instance, format;
  std::array<char, 256> set_name;
  std::array<char, 40> set_guid;
  std::uint32_t unused;
};
static_assert(sizeof(DeviceRecord) == 336);

/// IGT's recorder for xe writes the same records as that for i915, but numbers its own from here.
inline constexpr RecordType kXeVersion{4};

constexpr RecordType xe_type_of(RecordType type) {
  const auto own =
      static_cast<std::uint32_t>(type) - static_cast<std::uint32_t>(RecordType::version);
  // NOLINTNEXTLINE(*.EnumCastOutOfRange): the numbers are those of xe
  return own < 4 ? RecordType{static_cast<std::uint32_t>(kXeVersion) + own} : type;
}

/// As IGT's enum intel_xe_oa_format_name has it; 0 for the one that only i915 has.
constexpr std::uint32_t xe_number_of(Format format) {
  return std::array{0U, 4U, 6U, 11U}.at(static_cast<std::size_t>(format));
}

}  // namespace accelstat::oa
