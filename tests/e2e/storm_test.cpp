// Everything at once, in an order that a seed decides, while two clients scrape.

#include <csignal>
#include <random>

#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/e2e/storm.hpp"
#include "tests/e2e/whole_machine.hpp"

namespace accelstat::test {
namespace {

class Storm : public WholeMachine {
 public:
  explicit Storm(unsigned seed) : random_(seed) {}

  /// Each round has every kind of act.
  void round() {
    std::vector acts{&Storm::churn_card, &Storm::reset_card, &Storm::unbind_card, &Storm::hang_card,
                     &Storm::replug_gpu, &Storm::restart,    &Storm::stop_start,  &Storm::pause,
                     &Storm::reload,     &Storm::reload,     &Storm::add_traces};
    std::ranges::shuffle(acts, random_);
    for (const auto act : acts) {
      churn_card();
      run_jobs();
      (this->*act)();
    }
  }

  /// Until each total equals the simulator's own.
  void await_truth() {
    REQUIRE(dpa.is_exact(*daemon, {}, "thread"));
    await_gpu();
    const Labels folder{{"device", "traces"}};
    if (traces_ == 0) return;
    REQUIRE(daemon->reaches(traces_, "accelstat_device_executions_total", folder));
    REQUIRE(daemon->reaches(traced_instructions_, "accelstat_device_instructions_total", folder));
  }

 private:
  std::uint32_t below(std::uint32_t bound) { return random_() % bound; }

  std::string any_name() {
    constexpr std::array kNames{"app", "a\"b", "a\\", "a\nb", "\xD0", "\xFF", "a) (b", "\x1B[2J"};
    return kNames.at(below(kNames.size()));
  }

  void await_armed() {
    REQUIRE(eventually([&] {
      return dpa.with_card([](DpaCard& card) {
        return std::ranges::all_of(card.processes,
                                   [](const auto& each) { return each.alive == each.active; });
      });
    }));
  }

  void await_gpu() {
    const Labels device{{"device", gpu.machine.gpu().address}};
    if (jobs_ == 0) return;
    for (const auto& [quantity, truth] : {std::pair<std::string, double>{"executions", jobs_},
                                          {"cycles", gpu_cycles_},
                                          {"busy_seconds", gpu_cycles_ / 1e9}}) {
      const std::string metric = "accelstat_device_" + quantity + "_total";
      if (daemon->reaches(truth, metric, device)) continue;
      FAIL(metric << " is " << daemon->scrape().sum(metric, device) << " of " << truth << "\n"
                  << daemon->process.err());
    }
  }

  /// A card forgets a process at its end, so the daemon must have seen its work by then.
  void churn_card() {
    REQUIRE(dpa.is_exact(*daemon));
    const std::uint32_t id = below(6);
    dpa.with_card([&](DpaCard& card) {
      if (card.processes.at(id).alive) card.end_process(id);
      card.spawn(id, any_name());
      for (std::uint32_t thread = 1 + below(2); thread-- > 0;) card.spawn_thread(id, thread, "t");
    });
    await_armed();
    dpa.work(some_work(1 + below(1000), 1 + below(5)));
  }

  /// They overlap, and the GPU's counters and its timer pass their wraps.
  void run_jobs() {
    std::vector<simulated::IntelMachine::Job> jobs;
    for (std::uint32_t count = 1 + below(2); count > 0; --count) {
      if (pids_.empty() || below(3) == 0)
        gpu.machine.spawn(pids_.emplace_back(++last_pid_), any_name());
      const std::uint64_t pid = pids_.at(below(pids_.size()));
      jobs.push_back(gpu.machine.submit({pid, pid, 1'000'000ULL * (1 + below(5))}, Clock::now()));
      gpu_cycles_ += static_cast<double>(jobs.back().cycles);
      ++jobs_;
    }
    REQUIRE(eventually([&] {
      return gpu.with_card([](simulated::IntelCard& card) { return card.cycles_to_do == 0; });
    }));
    for (const auto& job : jobs) gpu.machine.complete(job, Clock::now());
  }

  /// As another program might.
  void reset_card() {
    REQUIRE(dpa.is_exact(*daemon));
    dpa.with_card([](DpaCard& card) { return card.reset(DpaCard::kAll, DpaCard::kCumulative); });
  }

  void unbind_card() {
    REQUIRE(dpa.is_exact(*daemon));
    dpa.with_card([](DpaCard& card) { card.unbind(); });
    REQUIRE(eventually([&] { return DocaMachine::is(*daemon, "failed"); }));
    dpa.with_card([](DpaCard& card) { card.faults.unbound = false; });
  }

  void hang_card() {
    dpa.with_card([](DpaCard& card) { card.faults.hung = true; });
    dpa.work();
    reload();
    run_jobs();
    await_gpu();
    REQUIRE(eventually([&] { return DocaMachine::is(*daemon, "stalled"); }));
    dpa.with_card([](DpaCard& card) { card.faults.hung = false; });
    await_collectors();
  }

  void replug_gpu() {
    await_gpu();
    gpu.machine.unplug();
    for (const std::uint64_t pid : std::exchange(pids_, {})) gpu.machine.files().end(pid);
    REQUIRE(daemon->reaches(2, "accelstat_collector_up"));
    gpu.machine.plug(static_cast<int>(below(8)));
    await_collectors();
  }

  // Work that is done but unread at a command must still count.
  void command(const Words& words) {
    const Outcome outcome = DocaMachine::control(*daemon, words);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
  }
  void restart() {
    command({"restart"});
    await_collectors();
  }
  void stop_start() {
    await_truth();
    command({"stop"});
    reload();
    command({"start"});
    await_collectors();
  }
  void pause() {
    command({"pause", card_address, "--", "true"});
    await_collectors();
  }

  void reload() {
    simulated::put_file(config, ++reloads_ % 3 == 0
                                    ? "nonsense: ["
                                    : fmt::format("series: {{limit: {}}}", 9000 + below(9)));
    daemon->process.signal(SIGHUP);
  }

  void add_traces() {
    simulated::put_file(traces / fmt::format("{}{}.att", any_name(), traces_), "no trace");
    const auto made = simulated::generate_trace({9 + below(4), 20, 30, random_()});
    write_file(traces / fmt::format("{}_1_shader_engine_0_{}.att", 1 + below(3), ++traces_),
               made.bytes);
    traced_instructions_ += static_cast<double>(made.truth.instructions.sum());
  }

  std::mt19937 random_;
  std::vector<std::uint64_t> pids_;
  std::uint64_t last_pid_ = 100;
  int reloads_ = 0;
  int jobs_ = 0;
  int traces_ = 0;
  double gpu_cycles_ = 0;
  double traced_instructions_ = 0;
};

}  // namespace

TEST_CASE("storm: no total falls and the books balance and the end is exact (fault 3)") {
  Storm storm{storm_seed()};
  storm.start_daemon({"--series.linger=1h"});
  weather(storm);
}

}  // namespace accelstat::test
