#include "daemon/devices/recorder.hpp"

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

void Recorder::end_all() {
  for (const Meter meter : meters_) ledger_.end_all(meter);
}

void Recorder::count(const Detail& detail, std::string_view label, std::uint64_t amount) {
  status_.details[{&detail, std::string{label}}] += amount;
}

void Recorder::timer_frequency(double hertz) { status_.timer_hertz = hertz; }

void Recorder::loss(std::string_view reason, std::uint64_t count) {
  status_.losses[std::string{reason}] += count;
}

void Recorder::error(const Error& error) {
  ++status_.errors[error.reason];
  hooks_.on_error(error);
}

bool Recorder::heartbeat() { return hooks_.heartbeat(); }

}  // namespace accelstat
