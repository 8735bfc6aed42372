#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

/// The short names of GPU kernels. The probes use this too, so it neither allocates nor throws.
namespace accelstat::kernel_names {

/// Of a name's own bytes. A longer one is cut there, and gets "~" and a hash of the rest.
inline constexpr std::size_t kLongestPart = 128;
inline constexpr std::size_t kLongestName = kLongestPart + 9;

/// A function's own name, and that of the namespace or class around it.
struct Parts {
  std::string_view outer{};
  std::string_view own{};
};

constexpr std::string_view first(std::string_view text, std::size_t size) {
  text.remove_suffix(text.size() - std::min(size, text.size()));
  return text;
}

constexpr bool skip(std::string_view& text, std::string_view start) {
  const bool has_it = first(text, start.size()) == start;
  if (has_it) text.remove_prefix(start.size());
  return has_it;
}

constexpr bool skip_last(std::string_view& text, std::string_view end) {
  const bool has_it =
      text.size() >= end.size() && std::equal(end.rbegin(), end.rend(), text.rbegin());
  if (has_it) text.remove_suffix(end.size());
  return has_it;
}

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Of a mangled name: a length, and then that many bytes. Empty if there is none.
constexpr std::string_view take_identifier(std::string_view& text) {
  std::size_t length = 0;
  for (; !text.empty() && is_digit(text.front()) && length <= text.size(); text.remove_prefix(1))
    length = (length * 10) + static_cast<std::size_t>(text.front() - '0');
  if (length > text.size()) return {};
  const std::string_view identifier = first(text, length);
  text.remove_prefix(length);
  return identifier;
}

/// `name` is what follows _Z. Demanglers refuse some real kernels' names, and only their start is
/// needed.
constexpr Parts parts_of_mangled(std::string_view name) {
  Parts parts;
  const bool is_nested = skip(name, "N");
  for (bool goes_on = true; goes_on;) {
    skip(name, "St");
    skip(name, "L");
    const std::string_view identifier = take_identifier(name);
    if (!identifier.empty()) parts = {parts.own, identifier};
    goes_on = is_nested && !identifier.empty();
  }
  return parts;
}

/// Removes the brackets at the end of `text`, and what they hold. What stands in round brackets
/// within them may be any expression.
constexpr void skip_last_brackets(std::string_view& text, char opening, char closing) {
  if (text.empty() || text.back() != closing) return;
  int depth = 0;
  int round_depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    const char letter = text[at];
    if (round_depth == 0) depth += int{letter == closing} - int{letter == opening};
    if (closing != ')') round_depth += int{letter == ')'} - int{letter == '('};
    if (depth > 0) continue;
    text = first(text, at);
    return;
  }
}

constexpr std::string_view take_last_identifier(std::string_view& text) {
  const auto belongs = [](char letter) {
    return is_digit(letter) || letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
  };
  std::string_view identifier = text;
  while (!text.empty() && belongs(text.back())) text.remove_suffix(1);
  identifier.remove_prefix(text.size());
  return identifier;
}

/// From the end, since a return type may hold anything. Empty for what is no C++ signature.
constexpr Parts parts_of_demangled(std::string_view name) {
  const std::size_t whole = name.size();
  skip_last_brackets(name, '(', ')');
  skip_last_brackets(name, '<', '>');
  if (name.size() == whole) return {};
  const std::string_view own = take_last_identifier(name);
  return {skip_last(name, "::") ? take_last_identifier(name) : std::string_view{}, own};
}

/// A kernel's last identifier. Such a word as `Kernel` keeps its namespace.
class ShortName {
 public:
  constexpr explicit ShortName(std::string_view name) {
    skip_last(name, ".kd");
    skip_last(name, " [clone .kd]");
    std::string_view rest = name;
    const Parts parts = skip(rest, "_Z") ? parts_of_mangled(rest) : parts_of_demangled(name);
    const bool is_vague = parts.own == "Kernel" || parts.own == "kernel" || parts.own == "kentry";
    if (is_vague && !parts.outer.empty()) {
      append(parts.outer);
      append("::");
    }
    append(parts.own.empty() ? name : parts.own);
    if (is_cut_) append_hash();
  }

  [[nodiscard]] constexpr std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  constexpr void append(std::string_view text) {
    for (const char letter : text) {
      if (size_ < kLongestPart) {
        bytes_[size_++] = letter;
      } else {
        is_cut_ = true;
        hash_ = (hash_ ^ static_cast<unsigned char>(letter)) * 16777619U;  // FNV-1a
      }
    }
  }

  constexpr void append_hash() {
    constexpr std::string_view kDigits = "0123456789abcdef";
    bytes_[size_++] = '~';
    for (unsigned shift = 32; shift > 0; shift -= 4)
      bytes_[size_++] = kDigits[(hash_ >> (shift - 4)) & 15U];
  }

  std::array<char, kLongestName> bytes_{};
  std::size_t size_ = 0;
  bool is_cut_ = false;
  std::uint32_t hash_ = 2166136261U;
};

}  // namespace accelstat::kernel_names
