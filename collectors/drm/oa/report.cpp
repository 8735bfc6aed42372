#include "collectors/drm/oa/report.hpp"

namespace accelstat::oa {
namespace {

std::optional<Field> among(std::uint64_t count, std::size_t first_word, std::uint64_t index,
                           std::uint8_t bits = 32) {
  if (index >= count) return std::nullopt;
  return Field{static_cast<std::uint8_t>(first_word + index), bits};
}

std::optional<Field> a_counter(Format format, std::uint64_t index) {
  if (format == Format::a45) return among(45, 3, index);
  if (format == Format::a32u40) return among(36, kFirstWide, index, index < 32 ? 40 : 32);
  // Eight counters gave up their top bytes to make room for two more.
  if (index == 36) return Field{40};
  if (index == 37) return Field{46};
  const bool is_wide = (index >= 4 && index < 24) || (index >= 28 && index < 32);
  return among(36, kFirstWide, index, is_wide ? 40 : 32);
}

}  // namespace

std::optional<Field> field_of(Format format, Bank bank, std::uint64_t index) {
  if (format == Format::pec64) {
    if (bank == Bank::time) return among(1, 1, index, 56);
    if (bank == Bank::clock) return among(1, 3, index, 64);
    return bank == Bank::pec ? among(64, 4, index, 64) : std::nullopt;
  }
  switch (bank) {
    case Bank::time:
      return among(1, 1, index);
    case Bank::clock:
      return format == Format::a45 ? std::nullopt : among(1, 3, index);
    case Bank::a:
      return a_counter(format, index);
    case Bank::b:
      return among(8, 48, index);
    case Bank::c:
      return among(8, 56, index);
    default:
      return std::nullopt;
  }
}

}  // namespace accelstat::oa
