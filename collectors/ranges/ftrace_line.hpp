#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace accelstat::ranges {

/// One event of the text that tracefs, `trace-cmd report` and Android's atrace print. It borrows.
struct FtraceLine {
  std::string_view thread_name;  ///< empty if the kernel had forgotten it
  std::uint64_t thread = 0;
  std::uint64_t process = 0;  ///< 0 without the column, or if the kernel had forgotten it
  std::uint64_t time_ns = 0;
  /// What was written to trace_marker; absent for another event.
  std::optional<std::string_view> marker{};
};

/// From "COMM-TID (TGID) [CPU] FLAGS SECONDS: EVENT: TEXT", where TGID and FLAGS are optional.
std::optional<FtraceLine> parse_ftrace_line(std::string_view line);

/// The events that a line says were lost, if it is such a one.
std::optional<std::uint64_t> parse_loss_line(std::string_view line);

}  // namespace accelstat::ranges
