#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "common/base/bytes.hpp"

/// Intel's observation architecture: a unit that writes all its counters into a report, on a timer
/// and at each context switch. The counters run freely, so only differences mean anything.
namespace accelstat::oa {

/// The layouts of a report, by the kernel's names.
enum class Format : std::uint8_t {
  a45,     ///< A45_B8_C8: Haswell
  a32u40,  ///< A32u40_A4u32_B8_C8: Broadwell to Raptor Lake, DG1
  a24u40,  ///< A24u40_A14u32_B8_C8: DG2, Meteor Lake
  pec64,   ///< PEC64u64: Xe2 on
};

inline constexpr std::size_t kLargestReport = 576;

constexpr std::size_t size_of(Format format) {
  return format == Format::pec64 ? kLargestReport : 256;
}

/// i915's number for it; 0 for the one that only xe has.
constexpr std::uint32_t i915_number_of(Format format) {
  return std::array{5U, 10U, 12U, 0U}.at(static_cast<std::size_t>(format));
}

enum class Bank : std::uint8_t { time, clock, a, b, c, pec };

/// Where a counter lies in a report.
struct Field {
  /// In words: of 64 bits if the counter has more than 40, else of 32.
  std::uint8_t word = 0;
  std::uint8_t bits = 32;
};

/// Counter A0's word. A 40-bit counter Ai keeps its top 8 bits in byte kTops + i.
inline constexpr std::size_t kFirstWide = 4;
inline constexpr std::size_t kTops = 160;

constexpr std::size_t offset_of(Field field) {
  return std::size_t{field.word} * (field.bits > 40 ? 8 : 4);
}
constexpr std::uint64_t mask_of(Field field) { return ~std::uint64_t{0} >> (64 - field.bits); }

/// Absent if the format has no such counter.
std::optional<Field> field_of(Format format, Bank bank, std::uint64_t index = 0);

inline Field time_field(Format format) { return field_of(format, Bank::time).value(); }

inline std::uint64_t value_in(const char* report, Field field) {
  if (field.bits > 40) return load<std::uint64_t>(report + offset_of(field));
  const std::uint64_t top =
      field.bits == 40 ? load<std::uint8_t>(report + kTops + field.word - kFirstWide) : 0;
  return (top << 32) | load<std::uint32_t>(report + offset_of(field));
}

/// How far a counter rose from one report to the next, through at most one wrap.
inline std::uint64_t rise(Field field, const char* before, const char* after) {
  return (value_in(after, field) - value_in(before, field)) & mask_of(field);
}

}  // namespace accelstat::oa
