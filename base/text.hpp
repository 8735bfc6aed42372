#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace accelstat {

/// `text` with U+FFFD in place of each byte that is not part of a UTF-8 character.
std::string valid_utf8(std::string_view text);

/// `text` made safe for a terminal or a log line: valid UTF-8 in which control characters and
/// those that reorder text are written as JSON writes them (`\n`, `\u001b`).
std::string printable(std::string_view text);

/// `text` in double quotes, as a JSON string that is also printable.
std::string in_quotes(std::string_view text);

/// The value of a string that is all decimal digits.
inline std::optional<std::uint64_t> parse_decimal(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The candidate that `word` is the beginning of, else the one fewest edits away. There must be
/// one.
std::string nearest(std::string_view word, std::span<const std::string> candidates);

}  // namespace accelstat
