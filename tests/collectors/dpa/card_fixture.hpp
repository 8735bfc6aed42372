#pragma once

#include "collectors/dpa/collector.hpp"
#include "collectors/simulated/doca_library.hpp"
#include "daemon/devices/device.hpp"
#include "tests/support/card.hpp"
#include "tests/support/recording.hpp"

namespace accelstat::test {

/// The real collector, runner and ledger over a simulated card, polled by hand.
struct Polled : SteppedSupervisor {
  Polled() { simulated::doca::attach(machine); }
  Polled(const Polled&) = delete;
  Polled& operator=(const Polled&) = delete;
  ~Polled() override { device.shut_down(); }

  /// Applies `options`, as a start or a reload does, and polls.
  void assign(std::optional<State> hold = {}, std::optional<Command> order = {}) {
    const auto doca = dpa::bind_doca(simulated::doca::find_symbol).value();
    Assignment assignment{{dpa::offer_for(doca, card_address, options)},
                          std::chrono::seconds{1},
                          {1'000'000, Level::thread, std::chrono::hours{1000}, {}}};
    assignment.options.edit<dpa::Options>() = options;
    if (hold) assignment.suspensions["dpa"] = *hold;
    if (order) assignment.commands["dpa"] = *order;
    device.assign(assignment);
    poll();
  }

  /// Past any back-off.
  void poll() {
    time += Runner::kLongestBackOff;
    device.poll();
  }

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
  Device device{{.id = card_address, .id_space = IdSpace::device}, *this};
};

}  // namespace accelstat::test
