// The storm, for the collectors whose workloads are real processes.

#include <cmath>
#include <csignal>
#include <random>

#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/e2e/probe_machine.hpp"
#include "tests/e2e/storm.hpp"

namespace accelstat::test {
namespace {

class ProbeStorm : public ProbeMachine {
 public:
  explicit ProbeStorm(unsigned seed) : random_(seed) {
    write_file(config_, "");
    write_file(folder / "7.att", trace_.bytes);
    use_nvidia(::getpid(), 3ms, 10ms);
    use_nvidia(1, 1ms, 10ms);
    files.set_attribute(amd_gpu(0), "gpu_busy_percent", "40");
    start_daemon({"--series.linger=1h", "--series.warmup=0", "--collector.ranges",
                  "--no-collector.ranges.atrace", "--collector.sqtt.sample-interval=20ms",
                  "--config.file=" + config_.native()});
  }

  /// Each round has every kind of act.
  void round() {
    std::vector acts{&ProbeStorm::trace_live,    &ProbeStorm::kill_workload,
                     &ProbeStorm::freeze_daemon, &ProbeStorm::replug_gpu,
                     &ProbeStorm::restart,       &ProbeStorm::stop_start,
                     &ProbeStorm::reload};
    std::ranges::shuffle(acts, random_);
    for (const auto act : acts) {
      run_workloads();
      (this->*act)();
    }
  }

  void await_truth() {
    REQUIRE(daemon->reaches(launched_, "accelstat_device_executions_total"));
    REQUIRE(std::round(daemon->scrape().sum("accelstat_device_busy_seconds_total") * 1e6) ==
            launched_);
    REQUIRE(daemon->reaches(ranges_, "accelstat_ranges_completed_total"));
    REQUIRE(instructions() % trace_.truth.instructions.sum() == 0);
  }

 private:
  std::uint32_t below(std::uint32_t bound) { return random_() % bound; }

  [[nodiscard]] std::uint64_t instructions() const {
    return static_cast<std::uint64_t>(daemon->scrape().sum("accelstat_device_instructions_total"));
  }

  /// Kernels of 1 us, from a thread with a hostile name.
  std::string some_launches() {
    constexpr std::array kNames{"app", "a\"b", "a\\", "\xD0", "\xFF", "\x1B[2J"};
    const std::uint32_t count = 1 + below(500);
    launched_ += count;
    return fmt::format("launch {} 0 1 1000 {} 1 ", kNames.at(below(kNames.size())), count);
  }

  void run_workloads() {
    const std::uint32_t count = 1 + below(5);
    ranges_ += count;
    Process marking{{binary_dir() / "ranges_workload", fmt::format("slowly {} a\"\xFF", count)},
                    {{"ACCELSTAT_PROBE_SOCKET=" + socket.native()}}};
    Process amd = workload(rocm, some_launches());
    Process nvidia = workload(cuda, some_launches());
    simulated::put_file(
        files.host().sysfs / fmt::format("class/kfd/kfd/proc/{}/stats_500/cu_occupancy", amd.pid()),
        std::to_string(below(30)));
    REQUIRE(marking.wait() + amd.wait() + nvidia.wait() == 0);
  }

  void trace_live() {
    const std::uint64_t before = instructions();
    fs::remove(folder / "enough");
    Process traced = workload(rocm, "until {0}/enough worker 1 7");
    REQUIRE(eventually([&] { return instructions() > before; }));
    touch("enough");
    REQUIRE(traced.wait() == 0);
    launched_ += std::stod(traced.out());
  }

  void kill_workload() {
    Process doomed = workload(below(2) == 0 ? rocm : cuda, some_launches() + "await {}/never");
    await_truth();
    doomed.signal(SIGKILL);
    doomed.wait();
  }

  void freeze_daemon() {
    daemon->process.signal(SIGSTOP);
    run_workloads();
    daemon->process.signal(SIGCONT);
  }

  void await_running(int gpus) const {
    REQUIRE(daemon->reaches(gpus, "accelstat_collector_state",
                            {{"collector", "sqtt"}, {"state", "running"}}));
  }

  void replug_gpu() {
    files.unplug(amd_gpu(2));
    await_running(2);
    run_workloads();
    files.plug(amd_gpu(2));
    files.set_attribute(amd_gpu(2), "gpu_busy_percent", "0");
    await_running(3);
  }

  void command(const std::string& verb) {
    const Outcome outcome = GpuMachine::control(*daemon, {verb});
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
  }
  void restart() { command("restart"); }
  void stop_start() {
    await_truth();
    command("stop");
    command("start");
  }

  void reload() {
    simulated::put_file(config_, ++reloads_ % 3 == 0
                                     ? "nonsense: ["
                                     : fmt::format("series: {{limit: {}}}", 9000 + below(9)));
    daemon->process.signal(SIGHUP);
  }

  std::mt19937 random_;
  fs::path config_ = folder / "config.yaml";
  simulated::Trace trace_ = simulated::generate_trace({});
  int reloads_ = 0;
  double launched_ = 0;
  double ranges_ = 0;
};

}  // namespace

TEST_CASE("storm: the probes and the estimates and the ranges keep their books too (fault 3)") {
  ProbeStorm storm{storm_seed()};
  weather(storm);
  CHECK(storm.daemon->scrape().sum("accelstat_device_estimated_busy_seconds_total") > 0);
}

}  // namespace accelstat::test
