#include "daemon/devices/recorder.hpp"

#include <algorithm>

namespace accelstat {

Recorder::Recorder(std::string collector, Ledger& ledger, Hooks hooks)
    : ledger_(ledger), hooks_(std::move(hooks)), status_{std::move(collector)} {}

Meter Recorder::meter(std::string_view engine, std::span<const Measure> measures) {
  for (const Measure& measure : measures) {
    status_.methods[{std::string{engine}, measure.quantity}] = measure.method;
  }
  return *meters_.insert(ledger_.meter(engine, measures)).first;
}

void Recorder::add(Meter meter, const Owner& owner, const Work& work) {
  ledger_.add(meter, owner, work);
}

void Recorder::end(const Owner& owner) { ledger_.end(owner); }

void Recorder::add_ranges(const Owner& owner, const Ranges& ranges) {
  meters_.insert(ledger_.add_ranges(owner, ranges));
}

void Recorder::span(const Owner& owner, timeline::Span span) {
  if (hooks_.on_span) hooks_.on_span(owner, std::move(span));
}

void Recorder::drop_spans(std::uint64_t count) {
  if (hooks_.on_dropped_spans && count > 0) hooks_.on_dropped_spans(count);
}

void Recorder::keep_input(const std::string& file, Bytes bytes) {
  if (hooks_.on_input) hooks_.on_input(file, bytes);
}

void Recorder::end_all() {
  for (const Meter meter : meters_) ledger_.end_all(meter);
}

void Recorder::count(const Detail& detail, std::string_view label, std::uint64_t amount) {
  status_.details[{&detail, std::string{label}}] += amount;
}

void Recorder::observe(const Histogram& histogram, std::uint64_t nanoseconds) {
  Observations& seen = status_.histograms[&histogram];
  seen.counts.resize(histogram.bounds.size() + 1);
  const auto bound =
      std::ranges::lower_bound(histogram.bounds, static_cast<double>(nanoseconds) / 1e9);
  ++seen.counts.at(static_cast<std::size_t>(bound - histogram.bounds.begin()));
  seen.nanoseconds += nanoseconds;
}

void Recorder::set(const Gauge& gauge, std::vector<Reading> readings) {
  status_.gauges[&gauge] = std::move(readings);
}

void Recorder::timer_frequency(double hertz) { status_.timer_hertz = hertz; }

void Recorder::loss(std::string_view reason, std::uint64_t count) {
  status_.losses[std::string{reason}] += count;
}

void Recorder::error(const Error& error) {
  ++status_.errors[error.reason];
  hooks_.on_error(error);
}

void Recorder::count_errors(Reason reason, std::uint64_t count) { status_.errors[reason] += count; }

void Recorder::warn(const std::string& text) {
  // Bad input may give a new text each time.
  constexpr std::size_t kMostWarnings = 32;
  if (warnings_.size() < kMostWarnings && warnings_.insert(text).second && hooks_.on_warning) {
    hooks_.on_warning(text);
  }
}

bool Recorder::heartbeat() { return hooks_.heartbeat(); }

}  // namespace accelstat
