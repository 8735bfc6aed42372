// Holders, layouts and refusals change in an order that a seed decides, while two clients scrape.

#include <csignal>
#include <random>

#include "tests/e2e/mig_machine.hpp"
#include "tests/e2e/storm.hpp"

namespace accelstat::test {
namespace {

class MigStorm : public MigMachine {
 public:
  explicit MigStorm(unsigned seed) : random_(seed) {
    write_file(config_, "");
    put("gpm", "0 1 90 50 20\n0 2 70 30 10\n0 9 10 5 0\n");
    start({"--series.linger=1h", "--config.file=" + config_.native()});
  }

  void round() {
    std::vector acts{&MigStorm::change_layout, &MigStorm::change_layout, &MigStorm::refuse_a_while,
                     &MigStorm::stop_start,    &MigStorm::reload,        &MigStorm::reload};
    std::ranges::shuffle(acts, random_);
    for (const auto act : acts) {
      churn();
      (this->*act)();
    }
  }

  void await_truth() {
    double held = 0;
    for (const auto& [pid, mebibytes] : live_) held += mebibytes;
    REQUIRE(eventually([&] {
      return daemon->scrape().sum("accelstat_process_memory_bytes") == held * kMebibyte;
    }));
    REQUIRE(holds(held, "device_memory_bytes", {{"device", gpu}}));
    REQUIRE(holds(peaks_, "process_memory_peak_bytes", {}));
  }

 private:
  std::uint32_t below(std::uint32_t bound) { return random_() % bound; }

  void churn() {
    if (!live_.empty() && below(2) == 0) kill(live_.extract(live_.begin()).key());
    const int pid = ++last_pid_;
    files.spawn(pid, below(2) == 0 ? "app" : "a\"\n\xFF",
                fmt::format("/system.slice/{}.service", below(3)));
    peaks_ += live_[pid] = 1 + below(1000);
    append_file(folder / "nvml/holders",
                fmt::format("0 C {} {} {}\n", pid, instances_.at(below(instances_.size())),
                            std::uint64_t{live_[pid]} << 20));
    await_truth();
    std::this_thread::sleep_for(250ms);  // for a sample of GPM
  }

  /// The driver lets nobody do that while an instance is in use.
  void change_layout() {
    while (!live_.empty()) kill(live_.extract(live_.begin()).key());
    const std::uint32_t choice = below(3);
    instances_ = std::array<std::vector<int>, 3>{{{2, 9}, {1}, {-1}}}.at(choice);
    put("mig-0", choice == 0 ? layout : fmt::format("0 1 MIG-{} 64 4 4 5 0\n", last_pid_));
    if (choice == 2) fs::remove(folder / "nvml/mig-0");
    // This waits for a poll. One that straddled the change would give the next holder two series.
    std::ignore = command({"start"});
  }

  void refuse_a_while() {
    const char* calls = std::array{"memory", "lists", "gpm", "mig"}.at(below(4));
    refuse(calls, std::array{3, 4, 15, 999}.at(below(4)));
    std::this_thread::sleep_for(300ms);
    refuse(calls, 0);
  }

  void stop_start() {
    REQUIRE(command({"stop"}).status == 0);
    REQUIRE(daemon->scrape().count("accelstat_process_memory_bytes") == 0);
    std::ignore = command({"start"});
  }

  void reload() {
    simulated::put_file(config_, ++reloads_ % 3 == 0 ? "nonsense: [" : "series: {limit: 9000}");
    daemon->process.signal(SIGHUP);
  }

  std::mt19937 random_;
  fs::path config_ = folder / "accelstat.yaml";
  std::vector<int> instances_{2, 9};
  std::map<int, std::uint32_t> live_;  ///< MiB, by pid
  double peaks_ = 0;
  int last_pid_ = 100;
  int reloads_ = 0;
};

}  // namespace

TEST_CASE("storm: under changing MIG layouts no peak falls and the gauges end exact") {
  MigStorm storm{storm_seed()};
  weather(storm);
}

}  // namespace accelstat::test
