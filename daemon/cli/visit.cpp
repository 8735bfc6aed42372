#include "daemon/cli/visit.hpp"

#include <algorithm>
#include <csignal>
#include <thread>

#include "collectors/dpa/collector.hpp"
#include "collectors/dpa/discover.hpp"
#include "collectors/simulated/bluefield.hpp"
#include "daemon/cli/control.hpp"

namespace accelstat::cli {
namespace {

using namespace std::chrono_literals;

volatile std::sig_atomic_t interrupted = 0;

}  // namespace

Measurement::Measurement(Offer offer, Duration poll_interval)
    : offer_(std::move(offer)), device_(offer_.device, *this) {
  device_.assign({{offer_}, poll_interval, kKeepEverything});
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

bool finish_all(Measurements& measurements, Results& results) {
  for (const auto& each : measurements) each->finish(results);
  return std::ranges::none_of(measurements, &Measurement::has_failed);
}

Result<std::vector<Offer>> cards_to_visit(Settings settings) {
  settings.dpa.counting.visiting = true;
  std::vector<Offer> offers;
  if (settings.demo) {
    offers = simulated::bluefield(settings.dpa, settings.demo_threads);
  } else {
    const auto doca = dpa::load_doca();
    if (!doca) return Failure{doca.error()};
    const dpa::Inventory inventory = dpa::Finder{[&] { return *doca; }}.look(Clock::now());
    offers = dpa::discover(inventory, settings.dpa);
    const auto trouble = std::ranges::find_if(inventory.notes, &Note::is_warning);
    if (offers.empty() && trouble != inventory.notes.end())
      return fail(Reason::failed, "{}", trouble->text);
    dpa::Options only_reading = settings.dpa;
    only_reading.counting.arms = false;
    const auto in_use = devices_in_use(settings, dpa::kName);
    for (Offer& offer : offers) {
      if (in_use.contains(offer.device.id)) {
        offer = dpa::offer_for(*doca, offer.device.id, only_reading);
      }
    }
  }
  if (offers.empty()) return fail(Reason::absent, "no DPA card found; --demo has a simulated one");
  return offers;
}

Duration dpa_interval(const Settings& settings, Duration otherwise) {
  // One busy thread can fill the tracer's buffer in a tenth of a second.
  const bool traces = settings.dpa.counting.type == dpa::CounterType::event_tracer;
  return traces ? std::min<Duration>(5ms, otherwise) : otherwise;
}

void catch_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
}

void poll_for(Measurements& measurements, Duration duration, Duration interval,
              const std::function<bool()>& goes_on) {
  const Time end = Clock::now() + duration;
  while (interrupted == 0 && Clock::now() < end && goes_on() &&
         !std::ranges::all_of(measurements, &Measurement::has_failed)) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + interval));
    for (const auto& each : measurements) each->poll();
  }
}

}  // namespace accelstat::cli
