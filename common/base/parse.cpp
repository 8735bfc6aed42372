#include "common/base/parse.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr Duration kYear = 365 * 24h;
constexpr std::array kUnits{Unit{"y", kYear}, Unit{"w", 7 * 24h}, Unit{"d", 24h}, Unit{"h", 1h},
                            Unit{"m", 1min},  Unit{"s", 1s},      Unit{"ms", 1ms}};
/// Far from where adding it to the time would overflow.
constexpr Duration kLongest = 100 * kYear;

}  // namespace

Failure refuse_text(std::string_view what, std::string_view text) {
  return fail(Reason::corrupt, "expected {}, but got {}", what, in_quotes(text.substr(0, 200)));
}

Result<Duration> parse_duration(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  if (text == "0") return Duration{};
  Duration total{};
  std::string_view rest = text;
  for (const Unit& unit : kUnits) {
    const std::size_t digits = std::min(rest.find_first_not_of(kDigits), rest.size());
    const std::size_t end = std::min(rest.find_first_of(kDigits, digits), rest.size());
    const auto count = parse_decimal(rest.substr(0, digits));
    if (!count || rest.substr(digits, end - digits) != unit.name) continue;
    if (*count > static_cast<std::uint64_t>((kLongest - total) / unit.length)) {
      return refuse_text("a duration of at most 100y", text);
    }
    total += unit.length * static_cast<Duration::rep>(*count);
    rest.remove_prefix(end);
  }
  if (text.empty() || !rest.empty()) {
    return refuse_text("a duration in whole units, such as 500ms, 5s or 1h30m", text);
  }
  return total;
}

Result<Duration> parse_interval(std::string_view text) {
  auto interval = parse_duration(text);
  if (interval == Duration{}) return fail(Reason::corrupt, "must be at least 1ms");
  return interval;
}

Result<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "y" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "n" || word == "off" || word == "0") return false;
  return refuse_text("true or false", text);
}

Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_decimal(text);
  if (count && *count >= least && *count <= most) return *count;
  return refuse_text(fmt::format("a whole number from {} to {}", least, most), text);
}

Result<std::uint64_t> parse_bytes(std::string_view text) {
  if (const auto size = parse_size(text)) return *size;
  return refuse_text("a size such as 4096, 512KiB, 64MiB or 1GiB", text);
}

Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, lower_case(text));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  return refuse_text(fmt::format("one of {}", fmt::join(choices, ", ")), text);
}

Result<std::filesystem::path> parse_path(std::string_view text) {
  if (text.empty() || text.find('\0') != std::string_view::npos) return refuse_text("a path", text);
  return full_path(text);
}

}  // namespace accelstat
