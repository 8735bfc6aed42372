#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace accelstat::ranges {

/// One write to a trace_marker, in the form of Android's atrace. It borrows its text.
struct Marker {
  enum class Type : std::uint8_t { begin, end, async_begin, async_end, instant };

  Type type{};
  std::uint64_t pid = 0;  ///< what the writer claims; 0 if it does not
  /// By our library, which reports it through the probe socket too.
  bool is_on_socket = false;
  std::uint16_t channel = 0;
  std::string_view tag{};
  std::string_view track{};  ///< if it names one, that and the cookie tie an end to its begin
  std::int64_t cookie = 0;
};

/// Absent for a counter, and for any other text.
std::optional<Marker> parse_marker(std::string_view text);

}  // namespace accelstat::ranges
