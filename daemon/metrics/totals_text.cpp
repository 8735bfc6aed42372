#include "daemon/metrics/totals_text.hpp"

#include <fmt/format.h>

#include <utility>

#include "daemon/metrics/catalog.hpp"

namespace accelstat::metrics {
namespace {

/// Writes one family, with its HELP and TYPE before the first sample, if there is one.
class FamilyWriter {
 public:
  FamilyWriter(std::string& page, Metric metric)
      : page_(page), metric_(std::move(metric)), opening_(metric_.name + '{') {}

  /// Writes a sample up to its value.
  void begin_sample(const LabelSet& labels) {
    if (!std::exchange(begun_, true)) {
      page_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric_.name, metric_.help,
                           name_of(metric_.type));
    }
    // The page is far larger than the caches, and waiting for its memory was half of the time.
    for (const std::size_t line : {0U, 64U, 128U}) {
      __builtin_prefetch(page_.data() + std::min(page_.size() + 2048 + line, page_.capacity()), 1);
    }
    page_.append(opening_).append(labels.text());
    page_ += '}';
    page_ += ' ';
  }

 private:
  std::string& page_;
  Metric metric_;
  std::string opening_;
  bool begun_ = false;
};

void append_column(std::string& page, FamilyWriter& family, const TotalsTable& table,
                   Quantity quantity) {
  const auto column = table.column_of(quantity);
  for (std::size_t row = 0; column && row < table.rows(); ++row) {
    if (row + 16 < table.rows()) {  // each row's labels are two cache misses away
      __builtin_prefetch(&table.labels_at(row + 16));
      __builtin_prefetch(table.labels_at(row + 8).text().data());
    }
    family.begin_sample(table.labels_at(row));
    if (const std::uint64_t wraps = table.wraps_at(row, *column); wraps > 0) {
      const __uint128_t value = (__uint128_t{wraps} << 64U) | table.at(row, *column);
      page += fmt::format("{}", info_of(quantity).is_time ? value / 1'000'000'000 : value);
    } else {
      append_value(page, quantity, table.at(row, *column));
    }
    page += '\n';
  }
}

void append_family(std::string& page, std::span<const DeviceView> devices, Level level,
                   Quantity quantity) {
  FamilyWriter family{page, metric(level, quantity)};
  for (const DeviceView& device : devices) {
    for (const TotalsTable& table : device.snapshot->totals.tables) {
      if (table.level == level) append_column(page, family, table, quantity);
    }
  }
}

void append_ranges(std::string& page, std::span<const DeviceView> devices, Id id,
                   Quantity quantity) {
  FamilyWriter family{page, metric(id)};
  for (const DeviceView& device : devices) {
    for (const TotalsTable& table : device.snapshot->totals.ranges)
      append_column(page, family, table, quantity);
  }
}

/// More than the samples take, as a rule. What is never written to takes no memory.
std::size_t room_for(const Totals& totals) {
  constexpr std::size_t kNameAndValue = 80;
  const auto room_of = [](const LabelList& rows) {
    std::size_t bytes = 0;
    for (const SharedLabels& labels : *rows) bytes += labels->text().size() + kNameAndValue;
    return bytes;
  };
  std::size_t bytes = room_of(totals.process_info);
  for (const auto* tables : {&totals.tables, &totals.ranges}) {
    for (const TotalsTable& table : *tables)
      bytes += room_of(table.labels) * table.quantities.size();
  }
  return bytes;
}

}  // namespace

void append_value(std::string& text, Quantity quantity, std::uint64_t value) {
  constexpr std::uint64_t kBillion = 1'000'000'000;
  const bool is_time = info_of(quantity).is_time;
  const fmt::format_int whole{is_time ? value / kBillion : value};
  text.append(whole.data(), whole.size());
  if (!is_time || value % kBillion == 0) return;
  const fmt::format_int padded{kBillion + (value % kBillion)};  // a 1, then nine digits
  const std::string_view digits{padded.data() + 1, padded.size() - 1};
  text += '.';
  text.append(digits.substr(0, digits.find_last_not_of('0') + 1));
}

void append_totals(std::string& page, std::span<const DeviceView> devices) {
  std::size_t room = page.size();
  for (const DeviceView& device : devices) room += room_for(device.snapshot->totals);
  page.reserve(room);
  for (const Level level : kLevels) {
    for (const QuantityInfo& info : kQuantities) append_family(page, devices, level, info.quantity);
  }
  append_ranges(page, devices, Id::ranges_completed, Quantity::executions);
  append_ranges(page, devices, Id::ranges_seconds, Quantity::busy_seconds);
  FamilyWriter family{page, metric(Id::process_info)};
  for (const DeviceView& device : devices) {
    for (const SharedLabels& labels : *device.snapshot->totals.process_info) {
      family.begin_sample(*labels);
      page += "1\n";
    }
  }
}

}  // namespace accelstat::metrics
