#include "collectors/ranges/ftrace_line.hpp"

#include <string>

#include "common/base/text.hpp"

namespace accelstat::ranges {
namespace {

/// From "SECONDS.FRACTION:". A double would lose nanoseconds.
std::optional<std::uint64_t> parse_stamp(std::string_view word) {
  if (!word.ends_with(':')) return std::nullopt;
  word.remove_suffix(1);
  const auto seconds = parse_decimal(take_until(word, '.'));
  if (word.empty() || word.size() > 9 || !seconds || *seconds > 9'000'000'000) return std::nullopt;
  const auto fraction = parse_decimal(std::string{word}.append(9 - word.size(), '0'));
  if (!fraction) return std::nullopt;
  return (*seconds * 1'000'000'000) + *fraction;
}

std::optional<std::string_view> marker_in(std::string_view rest) {
  // trace-cmd's --ts-diff puts the time since the last event here.
  if (trim(rest).starts_with('(')) take_until(rest, ')');
  const std::string_view event = take_word(rest);
  // trace-cmd goes on with the kernel's function, or its address; with -R, the fields have names.
  if (event == "print:" && take_word(rest).starts_with("ip=")) take_until(rest, '=');
  if (event != "print:" && event != "tracing_mark_write:" && event != "0:") return std::nullopt;
  return rest.substr(std::min(rest.find_first_not_of(' '), rest.size()));
}

/// `rest` begins with what may be the thread's id.
std::optional<FtraceLine> parse_after_name(std::string_view name, std::string_view rest) {
  const auto thread = parse_decimal(rest.substr(0, rest.find(' ')));
  if (!thread) return std::nullopt;
  take_word(rest);
  FtraceLine line{name == "<...>" ? "" : name, *thread};
  if (const std::size_t next = rest.find_first_not_of(' ');
      next < rest.size() && rest[next] == '(') {
    rest.remove_prefix(next + 1);
    line.process = parse_decimal(trim(take_until(rest, ')'))).value_or(0);
  }
  const std::string_view cpu = take_word(rest);
  // With trace-cmd's -l, the CPU has no brackets, and the flags follow it at once.
  const bool is_short_form = cpu.size() > 4 && parse_decimal(cpu.substr(0, 1));
  if (!is_short_form && !(cpu.starts_with('[') && cpu.ends_with(']'))) return std::nullopt;
  auto time_ns = parse_stamp(take_word(rest));
  if (!time_ns) time_ns = parse_stamp(take_word(rest));
  if (!time_ns) return std::nullopt;
  line.time_ns = *time_ns;
  line.marker = marker_in(rest);
  return line;
}

}  // namespace

std::optional<FtraceLine> parse_ftrace_line(std::string_view line) {
  // A name has 15 bytes, which may be dashes too. trace-cmd puts an instance's before it.
  constexpr std::size_t kLastDash = 96;
  line = trim(line);  // a terminal pads its lines with spaces
  for (std::size_t dash = line.find('-'); dash <= kLastDash; dash = line.find('-', dash + 1)) {
    if (auto parsed = parse_after_name(line.substr(0, dash), line.substr(dash + 1))) return parsed;
  }
  return std::nullopt;
}

/// The kernel's "CPU:0 [LOST 9 EVENTS]", or trace-cmd's "CPU:0 [9 EVENTS DROPPED]". Either may lack
/// the number.
std::optional<std::uint64_t> parse_loss_line(std::string_view line) {
  if (!take_word(line).starts_with("CPU:") || line.find("EVENTS") == std::string_view::npos) {
    return std::nullopt;
  }
  take_until(line, '[');
  if (line.starts_with("LOST")) take_word(line);
  return std::max<std::uint64_t>(parse_decimal(take_word(line)).value_or(1), 1);
}

}  // namespace accelstat::ranges
