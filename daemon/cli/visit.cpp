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

Visit::Visit(const Offer& offer, Recorder::Hooks hooks)
    : info_(offer.device),
      ledger_(info_.id, info_.id_space, kKeepEverything),
      sink_(offer.collector, ledger_, completed(std::move(hooks))),
      collector_(offer.make()) {
  check(collector_->start());
}

Recorder::Hooks Visit::completed(Recorder::Hooks hooks) {
  hooks.on_error = [this](const Error& error) {
    report_error(fail_at(info_.id, error).value(), Exit::failed);
  };
  hooks.heartbeat = [] { return true; };
  return hooks;
}

void Visit::poll() {
  if (!failed_) check(collector_->read(sink_));
  if (const auto degradation = sink_.take_degradation()) check(Failure{*degradation});
}

void Visit::finish(Results& results) {
  check(collector_->stop(sink_, Stop::exit));
  if (failed_) return;
  results.devices.push_back({std::make_shared<DeviceSnapshot>(
      DeviceSnapshot{info_, {sink_.status()}, ledger_.snapshot()})});
}

void Visit::check(const Result<void>& outcome) {
  if (outcome) return;
  failed_ = true;
  report_error(fail_at(info_.id, outcome.error()).value(), Exit::failed);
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

void poll_for(std::list<Visit>& visits, Duration duration, Duration interval,
              const std::function<bool()>& goes_on) {
  const Time end = Clock::now() + duration;
  while (interrupted == 0 && Clock::now() < end && goes_on() &&
         !std::ranges::all_of(visits, &Visit::has_failed)) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + interval));
    for (Visit& visit : visits) visit.poll();
  }
}

}  // namespace accelstat::cli
