#include "common/base/text.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <numeric>
#include <vector>

namespace accelstat {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

namespace utf = boost::locale::utf;

/// Calls `visit(code_point, bytes)` for each character, with U+FFFD for each stray byte.
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const char* next = text.data();
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.data() + text.size());
    const bool valid = code != utf::illegal && code != utf::incomplete;
    const std::size_t length = valid ? static_cast<std::size_t>(next - text.data()) : 1;
    visit(valid ? code : 0xFFFD, valid ? text.substr(0, length) : "\xEF\xBF\xBD");
    text.remove_prefix(length);
  }
}

bool is_control(utf::code_point code) {
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || reorders;
}

void append_printable(std::string& out, utf::code_point code, std::string_view bytes) {
  if (code == '\n') {
    out += "\\n";
  } else if (is_control(code)) {
    out += "\\u";
    for (const unsigned shift : {12U, 8U, 4U, 0U}) out += "0123456789abcdef"[(code >> shift) & 15U];
  } else {
    out += bytes;
  }
}

/// Levenshtein's distance.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  std::string out;
  for_each_character(text, [&](utf::code_point, std::string_view bytes) { out += bytes; });
  return out;
}

std::string printable(std::string_view text) {
  std::string out;
  for_each_character(text, [&](utf::code_point code, std::string_view bytes) {
    append_printable(out, code, bytes);
  });
  return out;
}

std::string in_quotes(std::string_view text) {
  std::string out = "\"";
  for_each_character(text, [&](utf::code_point code, std::string_view bytes) {
    if (code == '"' || code == '\\') out += '\\';
    append_printable(out, code, bytes);
  });
  return out + '"';
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  constexpr std::array<std::string_view, 4> kUnits{"", "KiB", "MiB", "GiB"};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto power = std::ranges::find(kUnits, text.substr(digits)) - kUnits.begin();
  const std::uint64_t count = parse_decimal(text.substr(0, digits)).value_or(0);
  if (power == std::ssize(kUnits) || count == 0 ||
      count > std::uint64_t{1} << (50 - (10 * power))) {
    return std::nullopt;
  }
  return count << (10 * power);
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(kSpace));
  text.remove_prefix(word.size());
  return word;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string first_line(std::string_view text) { return std::string{trim(take_until(text, '\n'))}; }

std::string lower_case(std::string_view text) {
  std::string out{text};
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return out;
}

bool is_slip_for(std::string_view word, std::string_view name) {
  const std::string typed = lower_case(word.substr(0, 100));
  return name.starts_with(typed) || edit_distance(typed, name) * 3 <= typed.size();
}

std::string nearest(std::string_view word, std::span<const std::string> candidates) {
  const std::string wanted = lower_case(word.substr(0, 100));
  return *std::ranges::min_element(candidates, {}, [&](const std::string& name) {
    return std::pair{!name.starts_with(wanted), edit_distance(wanted, name)};
  });
}

}  // namespace accelstat
