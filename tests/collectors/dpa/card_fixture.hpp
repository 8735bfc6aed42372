#pragma once

#include "collectors/dpa/collector.hpp"
#include "collectors/simulated/doca_library.hpp"
#include "daemon/devices/device.hpp"
#include "tests/support/card.hpp"

namespace accelstat::test {

/// The real collector, runner and ledger over a simulated card, polled by hand.
struct Polled {
  Polled() { simulated::doca::attach(machine); }
  Polled(const Polled&) = delete;
  Polled& operator=(const Polled&) = delete;
  ~Polled() { device.shut_down(); }

  /// Applies `options`, as a start or a reload does, and polls.
  void assign(std::optional<State> hold = {}, std::optional<Command> order = {}) {
    const auto doca = dpa::bind_doca(simulated::doca::find_symbol).value();
    Assignment assignment{{dpa::offer_for(doca, card_address, options)},
                          std::chrono::seconds{1},
                          {1'000'000, Level::thread, std::chrono::hours{1000}, {}}};
    if (hold) assignment.holds["dpa"] = *hold;
    if (order) assignment.orders["dpa"] = *order;
    device.assign(assignment, now);
    poll();
  }

  /// Past any back-off.
  void poll() { device.poll(now += Runner::kLongestBackOff); }

  void spawn(std::uint32_t process, const std::string& name = "app", std::uint32_t threads = 1) {
    card.spawn(process, name);
    for (std::uint32_t thread = 0; thread < threads; ++thread) card.spawn_thread(process, thread);
  }

  Scrape scrape() { return Scrape{device.snapshot()}; }
  DpaWork total(const std::string& level = "device", const Labels& labels = {}) {
    return work_in(scrape(), card.timer_kilohertz, level, labels);
  }
  double losses(const std::string& reason) {
    return scrape().sum("accelstat_collector_losses_total", {{"reason", reason}});
  }
  CollectorStatus status() { return device.snapshot().collectors.at(0); }
  bool is_armed(std::uint32_t process) { return card.processes.at(process).active; }

  std::shared_ptr<simulated::DpaMachine> machine = simulated::DpaMachine::open().value();
  DpaCard& card = machine->add_card(card_address);
  dpa::Options options;
  Time now;
  /// Called between the collector's calls to the card.
  std::function<void()> meanwhile = [] {};
  Device device{{.id = card_address, .id_space = IdSpace::device}, [this] {
                  meanwhile();
                  return true;
                }};
};

}  // namespace accelstat::test
