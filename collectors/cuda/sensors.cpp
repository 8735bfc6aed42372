#include "collectors/cuda/sensors.hpp"

#include <algorithm>

#include "collectors/vitals.hpp"

namespace accelstat::cuda {
namespace {

/// NVML's own code for an Xid that it does not know.
constexpr std::uint64_t kUnknownXid = 999;

}  // namespace

void Sensors::ask(Sink& sink, nvml::Request& request) const {
  request.wants_energy = sink.energy() != nullptr;
  request.wants_xids = sink.wants(Extra::vitals);
  request.wants_vitals =
      request.wants_xids &&
      vitals_read_at_ <= sink.now() - (sink.poll_interval() * vitals::kPollsBetweenReads);
}

void Sensors::take(Sink& sink, const nvml::Reading& reading) {
  if (reading.power) {
    if (const auto taken = take_energy(sink, *reading.power); !taken)
      sink.health().missing("energy", taken.error());
  }
  if (!sink.wants(Extra::vitals)) {
    vitals::clear_gauges(sink);
    return;
  }
  if (!reading.xids) sink.health().missing("Xid events", reading.xids.error());
  for (const std::uint64_t code : reading.xids.value_or(std::vector<std::uint64_t>{}))
    sink.record(vitals::kFaults, {"xid", std::to_string(std::min(code, kUnknownXid))}, 1);
  if (reading.vitals) take_vitals(sink, *reading.vitals);
  for (const auto& [figures, error] : lacking_) sink.health().missing(figures, error);
}

void Sensors::interrupt(Sink& sink) {
  vitals::clear_gauges(sink);
  energy_.interrupt();
  vitals_read_at_.reset();
  throttled_ = {};
}

Result<void> Sensors::take_energy(Sink& sink, const nvml::Power& power) {
  const bool is_settled =
      power.millijoules || power.millijoules.error().reason == Reason::unsupported;
  if (!has_counter_ && is_settled) has_counter_ = power.millijoules.has_value();
  if (has_counter_.value_or(true))
    return power.millijoules.map(
        [&](std::uint64_t total) { energy_.take_total(sink, total * 1000); });
  return power.milliwatts.map([&](std::uint64_t now) { energy_.take_power(sink, now * 1000); });
}

void Sensors::take_vitals(Sink& sink, const nvml::Vitals& read) {
  lacking_.clear();
  const auto has = [&](const char* figures, const Result<std::uint64_t>& value) {
    if (!value) lacking_.emplace(figures, value.error());
    return value.has_value();
  };
  vitals::clear_gauges(sink);
  if (has("temperature", read.degrees))
    sink.record(vitals::kTemperature, {"gpu"}, static_cast<double>(*read.degrees));
  if (has("clock", read.megahertz))
    sink.record(vitals::kClock, {}, static_cast<double>(*read.megahertz) * 1e6);
  if (has("ECC errors", read.corrected))
    vitals::count_errors(sink, vitals::kCorrected, corrected_, *read.corrected);
  if (has("ECC errors", read.uncorrected))
    vitals::count_errors(sink, vitals::kUncorrected, uncorrected_, *read.uncorrected);
  for (const auto& total : read.throttled_ns) has("throttled time", total);
  take_throttling(sink, read);
  vitals_read_at_ = sink.now();
}

void Sensors::take_throttling(Sink& sink, const nvml::Vitals& read) {
  constexpr std::array kReasons{"power", "thermal"};
  // The driver brings its totals up to date only now and then.
  const Duration most =
      sink.now() - vitals_read_at_.value_or(sink.now()) + std::chrono::seconds{10};
  for (std::size_t at = 0; at < kReasons.size(); ++at) {
    const Result<std::uint64_t>& total = read.throttled_ns.at(at);
    if (!total) continue;
    const auto rise = throttled_.at(at).take(*total, static_cast<std::uint64_t>(most.count()), 0);
    sink.health().loss(kImplausibleLoss, rise ? 0 : 1);
    sink.record(vitals::kThrottled, {kReasons.at(at)}, static_cast<double>(rise.value_or(0)) / 1e9);
  }
}

}  // namespace accelstat::cuda
