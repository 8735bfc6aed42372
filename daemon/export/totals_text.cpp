#include "daemon/export/totals_text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include <map>
#include <tuple>
#include "daemon/export/catalog.hpp"

namespace accelstat::metrics {
namespace {

/// The digits of 2^128, and a point.
constexpr std::size_t kLongestValue = 40;

char* put(char* place, std::string_view text) {
  return std::copy_n(text.data(), text.size(), place);
}

char* put_fraction(char* place, std::uint64_t scale, std::uint64_t fraction) {
  if (fraction == 0) return place;
  // A 1, whose place the point takes, and then the decimal places.
  char* end = std::to_chars(place, place + 19, scale + fraction).ptr;
  *place = '.';
  while (end[-1] == '0') --end;
  return end;
}

/// `scale` is a power of ten.
char* put_value(char* place, std::uint64_t scale, __uint128_t total) {
  if (total > UINT64_MAX) {
    return put_fraction(fmt::format_to(place, "{}", total / scale), scale,
                        static_cast<std::uint64_t>(total % scale));
  }
  const auto value = static_cast<std::uint64_t>(total);
  if (scale == 1) return std::to_chars(place, place + 20, value).ptr;
  return put_fraction(std::to_chars(place, place + 20, value / scale).ptr, scale, value % scale);
}

/// Writes one family, with its HELP and TYPE before the first sample, if there is one. The page is
/// far larger than the caches, so lines are put together in a small buffer and go there in bulk.
class FamilyWriter {
 public:
  FamilyWriter(std::string& page, const Metric& metric)
      : page_(page), metric_(metric), opening_(std::string{metric.name} + '{') {}

  /// `char* put_value(char* place, std::size_t row)` writes at most kLongestValue bytes.
  void add(std::span<const SharedLabels> rows, const auto& put_value) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      fetch_ahead(rows.subspan(row));
      const std::string& labels = rows[row]->text();
      char* place = room_for_line(opening_.size() + labels.size() + kLongestValue + 3);
      place = put(put(put(place, opening_), labels), "} ");
      place = put(put_value(place, row), "\n");
      used_ = static_cast<std::size_t>(place - lines_.data());
    }
    page_.append(lines_, 0, std::exchange(used_, 0));
  }

 private:
  /// Each row's labels are two cache misses away. GCC drops a call that only prefetches.
  [[gnu::always_inline]] static void fetch_ahead(std::span<const SharedLabels> rows) {
    if (rows.size() <= 24) return;
    __builtin_prefetch(rows[24].get());
    const std::string& text = rows[12]->text();
    for (const std::size_t at : {std::size_t{0}, text.size() / 2, text.size()})
      __builtin_prefetch(text.data() + at);
  }

  char* room_for_line(std::size_t size) {
    if (used_ + size <= lines_.size()) return &lines_[used_];
    if (lines_.empty()) {
      page_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric_.name, metric_.help,
                           name_of(metric_.type));
    }
    page_.append(lines_, 0, std::exchange(used_, 0));
    lines_.resize(std::max(size, kBulk));
    return lines_.data();
  }

  static constexpr std::size_t kBulk = 16384;

  std::string& page_;
  const Metric& metric_;
  std::string opening_;
  std::string lines_;
  std::size_t used_ = 0;
};

struct Family {
  const Metric* metric = nullptr;
  std::vector<std::pair<const Table*, std::size_t>> columns;
};

/// In the order of a page: by level and quantity, and then those of the breakdowns.
auto families_in(std::span<const DeviceView> devices) {
  std::map<std::tuple<std::string_view, Level, Quantity>, Family> families;
  for (const DeviceView& device : devices) {
    for (const Table& table : device.snapshot->totals.tables) {
      for (std::size_t at = 0; at < table.columns.size(); ++at) {
        const auto& [metric, quantity, key] = table.columns[at];
        Family& family = table.breakdown != nullptr
                             ? families[{table.breakdown->name, {}, quantity}]
                             : families[{"", table.level, quantity}];
        family.metric = metric;
        family.columns.emplace_back(&table, at);
      }
    }
  }
  return families;
}

void append_column(FamilyWriter& writer, const Table& table, std::size_t column) {
  const std::uint64_t scale = info_of(table.columns[column].quantity).scale();
  writer.add(*table.labels, [&](char* place, std::size_t row) {
    return put_value(place, scale, table.whole_at(row, column));
  });
}

/// More than the samples take, as a rule. What is never written to takes no memory.
std::size_t room_for(const Totals& totals) {
  constexpr std::size_t kNameAndValue = 80;
  const auto room_of = [](const RowList& rows) {
    std::size_t bytes = 0;
    for (const SharedLabels& labels : *rows) bytes += labels->text().size() + kNameAndValue;
    return bytes;
  };
  std::size_t bytes = room_of(totals.process_info);
  for (const Table& table : totals.tables) bytes += room_of(table.labels) * table.columns.size();
  return bytes;
}

}  // namespace

void append_value(std::string& text, Quantity quantity, __uint128_t value) {
  std::array<char, kLongestValue> digits{};
  text.append(digits.data(), put_value(digits.data(), info_of(quantity).scale(), value));
}

void append_totals(std::string& page, std::span<const DeviceView> devices) {
  std::size_t room = page.size();
  for (const DeviceView& device : devices) room += room_for(device.snapshot->totals);
  page.reserve(room);
  for (const auto& [order, family] : families_in(devices)) {
    FamilyWriter writer{page, *family.metric};
    for (const auto& [table, column] : family.columns) append_column(writer, *table, column);
  }
  FamilyWriter family{page, kProcessInfo};
  for (const DeviceView& device : devices) {
    family.add(*device.snapshot->totals.process_info,
               [](char* place, std::size_t /*row*/) { return put(place, "1"); });
  }
}

}  // namespace accelstat::metrics
