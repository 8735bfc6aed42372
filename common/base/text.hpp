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

/// The value of a string that is all digits. For a signed type, a minus may come first.
template <class Integer = std::uint64_t>
std::optional<Integer> parse_digits(std::string_view text, int base) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline std::optional<std::uint64_t> parse_decimal(std::string_view text) {
  return parse_digits(text, 10);
}

/// Decimal, or hexadecimal after 0x.
inline std::optional<std::uint64_t> parse_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  return is_hex ? parse_digits(text.substr(2), 16) : parse_decimal(text);
}

/// A whole number of bytes, from 1 to 2^50, with KiB, MiB or GiB or no unit.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// Removes from `text` all up to and with the first `separator`, and returns what preceded that.
std::string_view take_until(std::string_view& text, char separator);
/// Removes and returns the first word; empty if only white space is left.
std::string_view take_word(std::string_view& text);

/// Without the byte-order mark that some editors put first.
inline std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string_view trim(std::string_view text);
/// Trimmed.
std::string first_line(std::string_view text);
std::string lower_case(std::string_view text);

/// The candidate that `word` is the beginning of, else the one fewest edits away. There must be
/// one.
std::string nearest(std::string_view word, std::span<const std::string> candidates);

/// Whether someone who typed `word` may have meant `name`.
bool is_slip_for(std::string_view word, std::string_view name);

}  // namespace accelstat
