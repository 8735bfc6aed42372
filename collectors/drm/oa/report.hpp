#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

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

/// Absent if the format has no such counter.
std::optional<Field> field_of(Format format, Bank bank, std::uint64_t index = 0);

std::uint64_t value_in(const char* report, Field field);

/// How far a counter rose from one report to the next, through at most one wrap.
std::uint64_t rise(Field field, const char* before, const char* after);

/// The rises of all counters, added up over pairs of neighbouring reports.
class Sums {
 public:
  void add(Format format, const char* before, const char* after);
  /// The same, with only the instructions that every CPU has.
  void add_portably(Format format, const char* before, const char* after);
  [[nodiscard]] std::uint64_t operator[](Field field) const;

  bool operator==(const Sums&) const = default;

 private:
  /// Aligned, so that no vector straddles two cache lines.
  alignas(32) std::array<std::uint64_t, kLargestReport / 8> words_{};
  /// What the 40-bit counters rose by beyond their word, in units of 2^32.
  std::array<std::uint32_t, 32> tops_{};
};

}  // namespace accelstat::oa
