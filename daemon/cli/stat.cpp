#include "daemon/cli/stat.hpp"

#include <csignal>
#include <list>
#include <thread>

#include "collectors/dpa/collector.hpp"
#include "collectors/dpa/discover.hpp"
#include "collectors/simulated/bluefield.hpp"
#include "daemon/cli/control.hpp"
#include "daemon/cli/results.hpp"
#include "daemon/devices/recorder.hpp"

namespace accelstat::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostSpans = 200'000;

volatile std::sig_atomic_t interrupted = 0;

/// The first signal ends the measurement early, so that the counters are put back. A second one
/// ends the program, in case the card hangs.
void catch_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
}

Result<std::vector<Offer>> find_cards(const Settings& settings) {
  std::vector<Offer> offers;
  if (settings.demo) {
    offers = simulated::bluefield(settings.dpa, settings.demo_threads);
  } else {
    const dpa::Inventory inventory = dpa::Finder{}.look(Clock::now());
    if (!inventory.doca) return fail(Reason::absent, "{}", inventory.notes.at(0).text);
    offers = dpa::discover(inventory, settings.dpa);
    dpa::Options only_reading = settings.dpa;
    only_reading.counting.arms = false;
    const auto in_use = devices_in_use(settings, dpa::kName);
    for (Offer& offer : offers) {
      if (in_use.contains(offer.device.id)) {
        offer = dpa::offer_for(*inventory.doca, offer.device.id, only_reading);
      }
    }
  }
  if (offers.empty()) return fail(Reason::absent, "no DPA card found; --demo has a simulated one");
  return offers;
}

bool has_processes(const DeviceView& device) {
  return !device.snapshot->totals.process_info->empty();
}

/// One card's measurement.
class Visit {
 public:
  Visit(const Offer& offer, Results& results)
      : info_(offer.device),
        ledger_(info_.id, info_.id_space, kKeepEverything),
        sink_(offer.collector, ledger_,
              {.on_error = [this](const Error& error) { check(Failure{error}); },
               .heartbeat = [] { return true; },
               .on_span =
                   [this, &results](const Owner& owner, std::uint64_t start_ns, const Work& work) {
                     if (results.spans.size() < kMostSpans) {
                       results.spans.emplace_back(info_.id, owner, start_ns, work);
                     } else {
                       sink_.loss("not_listed", 1);
                     }
                   }}),
        collector_(offer.make()) {
    check(collector_->start());
  }

  void poll() {
    if (!has_failed()) check(collector_->read(sink_));
    if (const auto hindrance = sink_.take_hindrance()) check(Failure{*hindrance});
  }

  void finish(Results& results) {
    check(collector_->stop(sink_, Stop::exit));
    if (has_failed()) return;
    results.devices.push_back({std::make_shared<DeviceSnapshot>(
        DeviceSnapshot{info_, {sink_.status()}, ledger_.snapshot()})});
  }

  [[nodiscard]] bool has_failed() const { return failed_; }

 private:
  void check(const Result<void>& outcome) {
    if (outcome) return;
    failed_ = true;
    complain(fail_at(info_.id, outcome.error()).value(), Exit::failed);
  }

  DeviceInfo info_;
  Ledger ledger_;
  Recorder sink_;
  std::unique_ptr<Collector> collector_;
  bool failed_ = false;
};

}  // namespace

Exit stat(const StatCommand& command, Settings settings) {
  settings.dpa.enabled = true;
  settings.dpa.counting.visiting = true;
  const auto offers = find_cards(settings);
  if (!offers) return complain(offers.error(), Exit::failed);

  catch_signals();
  Results results;
  std::list<Visit> visits;
  for (const Offer& offer : *offers) visits.emplace_back(offer, results).poll();

  // One busy thread can fill the tracer's buffer in a tenth of a second.
  const Duration interval =
      settings.dpa.counting.type == dpa::CounterType::event_tracer ? 5ms : 50ms;
  const Time end = Clock::now() + command.duration;
  while (interrupted == 0 && Clock::now() < end &&
         !std::ranges::all_of(visits, &Visit::has_failed)) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + interval));
    for (Visit& visit : visits) visit.poll();
  }
  for (Visit& visit : visits) visit.finish(results);

  const dpa::Counting& counting = settings.dpa.counting;
  if ((counting.process || counting.thread) && !results.devices.empty() &&
      std::ranges::none_of(results.devices, has_processes)) {
    return complain({Reason::absent, "no DPA process or thread with that id was counted"},
                    Exit::failed);
  }
  const Exit printed =
      results.devices.empty() ? Exit::failed : print(render(results, command.format));
  return std::ranges::any_of(visits, &Visit::has_failed) ? Exit::failed : printed;
}

}  // namespace accelstat::cli
