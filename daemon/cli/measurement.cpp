#include "daemon/cli/measurement.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "common/base/signals.hpp"
#include "daemon/cli/control.hpp"

namespace accelstat::cli {
namespace {

std::atomic<Time> interrupted_at;

bool is_in_use(const Offer& offer, const General& general) {
  if (!general.in_use.contains({offer.device.id, offer.collector})) return false;
  warn(
      fmt::format("{0} on {1} is left out, as the daemon has it; to include it, put this in front: "
                  "accelstat pause {1} --collector={0} --",
                  offer.collector, offer.device.id));
  return true;
}

/// A dropped terminal sends two hang-ups, and sudo and timeout send their signal twice. So only a
/// later signal shows that a person has lost patience.
void on_signal(int number) {
  const Time now = Clock::now();
  Time first{};
  if (interrupted_at.compare_exchange_strong(first, now)) return;
  if (number == SIGHUP || now - first < std::chrono::seconds{1}) return;
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace

Measurement::Measurement(Offer offer, Duration poll_interval)
    : offer_(std::move(offer)), device_(offer_.device, *this) {
  device_.assign({.offers = {offer_},
                  .poll_interval = poll_interval,
                  .series = kKeepEverything,
                  .is_for_command = true});
}

void Measurement::poll() {
  if (!has_failed_) device_.poll();
}

void Measurement::finish(Results& results) {
  device_.shut_down();
  if (!has_failed_)
    results.devices.push_back({std::make_shared<DeviceSnapshot>(device_.snapshot())});
}

void Measurement::on_skipped_input(const Target& target, const Error& error) {
  report_error(fail_at(target.device, error).value(), Exit::failed);
}

void Measurement::on_warning(const Target& target, const std::string& text) {
  warn(fmt::format("{}: {}", target.device, text));
}

void Measurement::on_new_state(const Target& target, const CollectorStatus& status) {
  if (!status.last_error.empty()) on_failed_exit(target, {Reason::failed, status.last_error});
}

void Measurement::on_failed_exit(const Target& target, const Error& error) {
  has_failed_ = true;
  on_skipped_input(target, error);
}

bool have_all_failed(const Measurements& measurements) {
  return std::ranges::all_of(measurements, &Measurement::has_failed);
}

bool finish_all(Measurements& measurements, Results& results) {
  for (const auto& each : measurements) each->finish(results);
  return std::ranges::none_of(measurements, &Measurement::has_failed);
}

std::vector<Found> find_devices(const Settings& settings, const Host& host) {
  OptionValues values = settings.options;
  values.edit<General>().is_brief = true;
  if (!settings.demo) values.edit<General>().in_use = running_collectors(settings);
  std::vector<Found> all;
  for (const Source* source : settings.sources) {
    if (source->is_polled && source->formats.empty()) continue;  // it has nothing else
    Inventory inventory;
    if (source->is_scanned(values)) inventory = source->scanner(host)->scan(Clock::now(), false);
    std::vector<Offer> offers = inventory.offers(values);
    if (source->offers != nullptr)
      std::ranges::move(source->offers(host, values), std::back_inserter(offers));
    std::erase_if(offers, [&](const Offer& offer) {
      return offer.is_polled || (offer.is_exclusive && is_in_use(offer, values.get<General>()));
    });
    all.push_back({source, offers, offers.empty() ? inventory.why_none : std::nullopt});
  }
  return all;
}

Duration interval_for(std::span<const Offer> offers, Duration otherwise) {
  for (const Offer& offer : offers) otherwise = std::min(otherwise, offer.longest_interval);
  return otherwise;
}

void catch_signals() {
  survive_failed_writes();
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    ::sigaction(number, &action, nullptr);
  }
}

void poll_for(Measurements& measurements, Duration duration, Duration interval,
              const std::function<bool()>& goes_on) {
  const Time end = Clock::now() + duration;
  while (interrupted_at.load() == Time{} && Clock::now() < end && goes_on()) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + interval));
    for (const auto& each : measurements) each->poll();
  }
}

}  // namespace accelstat::cli
