#include "collectors/ranges/atrace.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "common/protocol/channels.hpp"
#include "common/protocol/wire.hpp"

namespace accelstat::ranges {
namespace {

/// Our library writes "[CHANNEL] TAG".
void name_marker(Marker& marker, std::string_view name) {
  const std::size_t end = name.starts_with('[') ? name.find("] ") : std::string_view::npos;
  const auto* channel = end != std::string_view::npos
                            ? std::ranges::find(kChannelNames, name.substr(1, end - 1))
                            : kChannelNames.end();
  if (channel != kChannelNames.end()) {
    marker.channel = static_cast<std::uint16_t>(channel - kChannelNames.begin());
    name.remove_prefix(end + 2);
  }
  marker.tag = name.substr(0, wire::kLongestText);
}

/// From "NAME|COOKIE", or a cookie alone.
std::optional<Marker> with_cookie(Marker marker, Marker::Type type, std::string_view fields) {
  const std::size_t bar = fields.rfind('|');
  const auto cookie = parse_digits<decltype(marker.cookie)>(fields.substr(bar + 1), 10);
  if (!cookie) return std::nullopt;
  marker.cookie = *cookie;
  marker.type = type;
  if (bar != std::string_view::npos) name_marker(marker, fields.substr(0, bar));
  return marker;
}

}  // namespace

std::optional<Marker> parse_marker(std::string_view text) {
  using enum Marker::Type;
  text = text.substr(0, text.find_last_not_of(std::string_view{"\r\n\0", 3}) + 1);
  const std::string_view type = take_until(text, '|');
  const std::string_view pid = take_until(text, '|');
  Marker marker{end, parse_decimal(pid).value_or(0), pid.size() > 1 && pid.starts_with('0')};
  if (type == "E") return marker;
  if (type.size() != 1 || !parse_decimal(pid)) return std::nullopt;
  if (type == "N" || type == "G" || type == "H") {
    marker.track = take_until(text, '|').substr(0, wire::kLongestText);
  }
  if (type == "S" || type == "G") return with_cookie(marker, async_begin, text);
  if (type == "F" || type == "H") return with_cookie(marker, async_end, text);
  if (type != "B" && type != "I" && type != "N") return std::nullopt;
  marker.type = type == "B" ? begin : instant;
  name_marker(marker, text);
  return marker;
}

}  // namespace accelstat::ranges
