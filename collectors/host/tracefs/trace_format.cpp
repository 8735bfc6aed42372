#include "collectors/host/tracefs/trace_format.hpp"

#include <event-parse.h>
extern "C" {
#include <kbuffer.h>
}

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>

#include "common/base/text.hpp"

namespace accelstat::host {
namespace {

/// libtraceevent's parser keeps its state in globals.
std::mutex parser_mutex;

using Parser = std::unique_ptr<tep_handle, decltype(&tep_free)>;

bool is_plain(std::string_view text, std::string_view signs = "") {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' ||
           signs.find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

/// What follows `key`; empty if `text` does not begin with that.
std::string_view after(std::string_view key, std::string_view text) {
  return trim(text).starts_with(key) ? trim(trim(text).substr(key.size())) : "";
}

bool is_small(std::string_view number) {
  return parse_decimal(number).value_or(UINT64_MAX) <= 65535;
}

/// "field:DECLARATION; offset:N; size:N; signed:N;"
bool is_field(std::string_view line) {
  const std::string_view declaration = after("field:", take_until(line, ';'));
  return is_plain(declaration, " *[]()+-") && declaration.find(' ') != std::string_view::npos &&
         std::ranges::count(declaration, '[') == std::ranges::count(declaration, ']') &&
         is_small(after("offset:", take_until(line, ';'))) &&
         is_small(after("size:", take_until(line, ';'))) &&
         is_small(after("signed:", take_until(line, ';'))) && trim(line).empty();
}

/// libtraceevent names no place when it fails, and is not made for bad input. So it gets only lines
/// of the right shape, and not the `print fmt`, which is C and which we do not need.
Result<std::string> checked_lines(std::string_view text) {
  std::string checked;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim(take_until(text, '\n'));
    std::string_view expected;
    if (number == 1) {
      expected = is_plain(after("name:", line)) ? "" : "name: NAME";
    } else if (number == 2) {
      expected = is_small(after("ID:", line)) ? "" : "ID: NUMBER";
    } else if (number == 3) {
      expected = line == "format:" ? "" : "format:";
    } else if (line.starts_with("print fmt:")) {
      return checked + "print fmt: \"\"\n";
    } else if (!line.empty() && !is_field(line)) {
      expected = "field:TYPE NAME; offset:N; size:N; signed:N;";
    }
    if (!expected.empty()) return fail(Reason::corrupt, "line {}: expected {}", number, expected);
    checked.append(line) += '\n';
  }
  return fail(Reason::corrupt, "line {}: ends before its print fmt",
              std::ranges::count(checked, '\n') + 1);
}

}  // namespace

std::optional<std::uint64_t> TraceField::number_in(Bytes record) const {
  std::uint64_t number = 0;
  if (size == 0 || size > sizeof number || offset + size > record.size()) return std::nullopt;
  std::memcpy(&number, &record[offset], size);
  return number;
}

std::optional<std::string_view> TraceField::text_in(Bytes record) const {
  std::size_t begin = offset;
  // A size of 0 means the rest of the record.
  std::size_t length = size != 0 ? size : record.size() - std::min(offset, record.size());
  if (place != Place::fixed) {
    const auto location = number_in(record);
    if (!location) return std::nullopt;
    begin = (*location & 0xffff) + (place == Place::relative ? offset + size : 0);
    length = *location >> 16 & 0xffff;
  }
  if (begin + length > record.size()) return std::nullopt;
  std::string_view text{record.data() + begin, length};
  return take_until(text, '\0');
}

EventFormat format_of(const tep_event& event) {
  using enum TraceField::Place;
  EventFormat format{event.name, static_cast<std::uint16_t>(event.id)};
  for (const tep_format_field* field : {event.format.common_fields, event.format.fields}) {
    for (; field != nullptr; field = field->next) {
      const auto has = [&](unsigned long flag) { return (field->flags & flag) != 0; };
      TraceField& ours = format.fields[field->name];
      ours = {static_cast<std::uint32_t>(field->offset), static_cast<std::uint32_t>(field->size)};
      if (has(TEP_FIELD_IS_DYNAMIC)) ours.place = has(TEP_FIELD_IS_RELATIVE) ? relative : indirect;
      ours.is_text = has(TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || ours.size == 0;
    }
  }
  return format;
}

Result<EventFormat> parse_event_format(std::string_view text) {
  const auto checked = checked_lines(text);
  if (!checked) return Failure{checked.error()};
  const std::lock_guard lock{parser_mutex};
  const Parser parser{tep_alloc(), tep_free};
  tep_event* event = nullptr;
  if (tep_parse_format(parser.get(), &event, checked->data(), checked->size(), "") != 0) {
    return fail(Reason::corrupt, "its fields are not two lists of C declarations");
  }
  return format_of(*event);
}

Result<PageFormat> parse_page_format(std::string_view text) {
  PageFormat format;
  for (std::size_t number = 1; !trim(text).empty(); ++number) {
    std::string_view line = take_until(text, '\n');
    if (!is_field(line)) return fail(Reason::corrupt, "line {}: is not a field", number);
    const std::string_view declaration = take_until(line, ';');
    const std::size_t offset = parse_decimal(after("offset:", take_until(line, ';'))).value();
    const std::size_t size = parse_decimal(after("size:", take_until(line, ';'))).value();
    if (declaration.ends_with(" commit")) format.long_size = size;
    if (declaration.ends_with(" data")) format.page_size = offset + size;
  }
  if ((format.long_size != 4 && format.long_size != 8) || format.page_size < 256) {
    return fail(Reason::corrupt, "gives no usable size for commit or for data");
  }
  return format;
}

Result<void> read_page(const PageFormat& format, Bytes page,
                       const std::function<void(const TraceRecord&)>& take) {
  constexpr std::uint32_t kHasLost = 1U << 31;
  constexpr std::uint32_t kCountsLost = 1U << 30;
  const std::size_t start = 8 + format.long_size;
  const std::uint32_t commit = page.size() < start ? 0 : load<std::uint32_t>(&page[8]);
  const std::size_t end = start + (commit & 0x7ffffff);
  const bool counts_lost = (commit & kCountsLost) != 0;
  if (end + (counts_lost ? format.long_size : 0) > page.size()) {
    return fail(Reason::corrupt, "a page of {} bytes claims to hold {}", page.size(), end);
  }
  // kbuffer would not tell of the loss on a page that begins with a time stamp.
  if ((commit & kHasLost) != 0) {
    const std::uint32_t lost = counts_lost ? load<std::uint32_t>(&page[end]) : 1;
    take({.time_ns = load<std::uint64_t>(page.data()), .lost = std::max(lost, 1U)});
  }

  const std::unique_ptr<kbuffer, decltype(&kbuffer_free)> reader{
      kbuffer_alloc(format.long_size == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
                    KBUFFER_ENDIAN_LITTLE),
      kbuffer_free};
  kbuffer_load_subbuffer(reader.get(), const_cast<char*>(page.data()));  // it only reads
  unsigned long long time = 0;
  for (const void* data = kbuffer_read_event(reader.get(), &time); data != nullptr;
       data = kbuffer_next_event(reader.get(), &time)) {
    const std::ptrdiff_t offset = static_cast<const char*>(data) - page.data();
    const int size = kbuffer_event_size(reader.get());
    if (size < 0 || static_cast<std::size_t>(offset + size) > end) {
      return fail(Reason::corrupt, "the event at byte {} runs past the end of its page", offset);
    }
    take({time, {static_cast<const char*>(data), static_cast<std::size_t>(size)}});
  }
  return {};
}

}  // namespace accelstat::host
