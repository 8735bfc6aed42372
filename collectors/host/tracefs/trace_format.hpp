#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/bytes.hpp"
#include "common/base/result.hpp"

struct tep_event;

namespace accelstat::host {

/// Where a field lies in a tracepoint's record. Reading one gives nothing if the record is too
/// short.
struct TraceField {
  enum class Place : std::uint8_t {
    fixed,
    indirect,  ///< __data_loc: it holds the offset and size of its data
    relative,  ///< __rel_loc: the same, counted from its own end
  };

  std::size_t offset = 0;
  std::size_t size = 0;
  Place place = Place::fixed;
  /// An array, wherever it lies; not a number or a pointer.
  bool is_text = false;

  [[nodiscard]] std::optional<std::uint64_t> number_in(Bytes record) const;
  [[nodiscard]] std::optional<std::string_view> text_in(Bytes record) const;

  bool operator==(const TraceField&) const = default;
};

/// What a `format` file says. Ids and offsets differ from kernel to kernel.
struct EventFormat {
  std::string name;
  std::uint16_t id = 0;
  std::map<std::string, TraceField, std::less<>> fields{};

  bool operator==(const EventFormat&) const = default;
};

/// Errors begin with "line N" where one is at fault.
Result<EventFormat> parse_event_format(std::string_view text);
EventFormat format_of(const tep_event& event);

/// What a `header_page` file says.
struct PageFormat {
  std::size_t long_size = 0;  ///< the kernel's, in bytes
  std::size_t page_size = 0;
};

Result<PageFormat> parse_page_format(std::string_view text);

/// One event, or a gap.
struct TraceRecord {
  std::uint64_t time_ns = 0;
  Bytes bytes{};
  /// For a gap, which has no bytes: how many events were overwritten, or 1 if that is not known.
  std::uint64_t lost = 0;
};

/// Passes on what one page of a CPU's buffer holds.
Result<void> read_page(const PageFormat& format, Bytes page,
                       const std::function<void(const TraceRecord&)>& take);

}  // namespace accelstat::host
