#pragma once

#include <mutex>

#include "tests/support/card.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

/// A simulated machine that the built binary reaches through the stand-in DOCA libraries.
struct DocaMachine {
  /// Runs `action` on a card, under the machine's lock.
  template <class Action>
  auto with_card(Action action, std::size_t index = 0) {
    const std::lock_guard lock{*machine};
    return action(machine->cards()[index]);
  }

  void spawn(std::uint32_t process, const std::string& name = "app", std::size_t index = 0) {
    with_card(
        [&](DpaCard& card) {
          card.spawn(process, name);
          card.spawn_thread(process, 0, "main");
        },
        index);
  }

  /// Every thread of a card works.
  void work(const DpaWork& each = some_work(), std::size_t index = 0) {
    with_card(
        [&](DpaCard& card) {
          for (DpaCard::Thread& thread : card.threads()) card.run(thread, each);
        },
        index);
  }

  /// How many processes have their counters running.
  auto armed(std::size_t index = 0) {
    return with_card(
        [](DpaCard& card) {
          return std::ranges::count(card.processes, true, &DpaCard::Process::active);
        },
        index);
  }
  int handles() {
    return with_card([](DpaCard& card) { return card.handles; });
  }

  /// Waits until the daemon's total is all the work that the first card has done, less `lost`.
  bool is_exact(const Daemon& daemon, const DpaWork& lost = {},
                const std::string& level = "device") {
    return eventually([&] {
      DpaWork seen =
          work_in(daemon.scrape(), with_card([](DpaCard& card) { return card.timer_kilohertz; }),
                  level, {{"device", card_address}});
      return (seen += lost) == with_card([](DpaCard& card) { return card.done; });
    });
  }

  /// How often the card's processes have been listed.
  std::uint64_t polls() {
    return with_card([](DpaCard& card) { return card.process_lists; });
  }

  static Words control_command(const Daemon& daemon, Words words) {
    words.insert(words.begin() + 1, "--runtime.directory=" + daemon.runtime.native());
    return accelstat(words);
  }
  static Outcome control(const Daemon& daemon, const Words& words) {
    return run(control_command(daemon, words));
  }
  static bool is(const Daemon& daemon, const std::string& state) {
    return daemon.scrape().sum("accelstat_collector_state",
                               {{"device", card_address}, {"state", state}}) == 1;
  }

  TempDir folder;
  std::shared_ptr<simulated::DpaMachine> machine = [this] {
    auto opened = simulated::DpaMachine::open(folder / "machine").value();
    opened->add_card(card_address);
    return opened;
  }();
  Launch launch{{"LD_LIBRARY_PATH=" + (binary_dir() / "stand_ins/doca").native(),
                 "SIMULATED_DPA_MACHINE=" + (folder / "machine").native(),
                 "RUNTIME_DIRECTORY=" + (folder / "elsewhere").native()}};
  Words flags{"--poll.interval=10ms", "--collector.dpa",
              "--runtime.directory=" + (folder / "run").native()};
};

}  // namespace accelstat::test
