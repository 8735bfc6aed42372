#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include "common/base/clock.hpp"
#include "common/base/result.hpp"

namespace accelstat {

/// "expected WHAT, but got TEXT".
Failure refuse_text(std::string_view what, std::string_view text);

// Each kind of setting, from its text.

/// Prometheus's form: whole numbers with units from large to small, as in `1h30m`.
Result<Duration> parse_duration(std::string_view text);
/// The same, but not 0.
Result<Duration> parse_interval(std::string_view text);
Result<bool> parse_switch(std::string_view text);
Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);
/// A whole number of bytes, above 0, with KiB, MiB or GiB or no unit.
Result<std::uint64_t> parse_bytes(std::string_view text);
/// The position of `text` among `choices`.
Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> choices);
Result<std::filesystem::path> parse_path(std::string_view text);
inline Result<std::string> parse_text(std::string_view text) { return std::string{text}; }

template <std::uint64_t kLeast, std::uint64_t kMost>
Result<std::uint64_t> parse_count_in(std::string_view text) {
  return parse_count(text, kLeast, kMost);
}

template <const auto& kChoices>
Result<std::size_t> parse_one_of(std::string_view text) {
  return parse_choice(text, kChoices);
}

}  // namespace accelstat
