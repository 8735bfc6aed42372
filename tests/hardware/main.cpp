// hardware_test RESULTS-FOLDER SECONDS compares accelstat with workloads that know their own truth,
// on a real NVIDIA GPU. run.sh starts it.

#include <fmt/format.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <span>

#include "collectors/host/proc/tasks.hpp"
#include "common/base/text.hpp"
#include "tests/hardware/rig.hpp"
#include "tests/support/eventually.hpp"

namespace accelstat::test {
namespace {

const std::string device_estimate = "accelstat_device_estimated_busy_seconds_total";
const std::string job_estimate = "accelstat_process_estimated_busy_seconds_total";
const std::string job_kernels = "accelstat_process_executions_total";
const std::string job_seconds = "accelstat_process_busy_seconds_total";

/// Prints a table, and keeps a copy.
class Report {
 public:
  explicit Report(fs::path file) : file_(std::move(file)) { write_file(file_, ""); }

  void say(const std::string& line) const {
    fmt::print("{}\n", line);
    std::ignore = std::fflush(stdout);
    append_file(file_, line + "\n");
  }

  void section(const std::string& title) const {
    say(fmt::format("\n{:<44}{:>12}{:>12}{:>12}", title, "truth", "accelstat", "nvidia-smi"));
  }

  /// Within 10%, or a fifth of a second, which is about one of the driver's samples.
  void compare_seconds(const std::string& what, double truth, double ours,
                       std::optional<double> smi = {}) {
    judge(fmt::format("  {:<42}{:>12.2f}{:>12.2f}{:>12}", what, truth, ours,
                      smi ? fmt::format("{:.2f}", *smi) : ""),
          truth > 0 && std::abs(ours - truth) <= std::max(truth / 10, 0.2));
  }

  void compare_counts(const std::string& what, double truth, double ours, double most_extra = 0) {
    judge(fmt::format("  {:<42}{:>12.0f}{:>12.0f}", what, truth, ours),
          ours >= truth && ours <= truth + most_extra);
  }

  void compare_mebibytes(const std::string& what, double truth, double ours) {
    judge(fmt::format("  {:<42}{:>12.0f}{:>12.0f}", what, truth, ours),
          truth > 0 && std::abs(ours - truth) <= 2);
  }

  void require(const std::string& what, bool holds) { judge("  " + what, holds); }

  [[nodiscard]] int failures() const { return failures_; }

 private:
  void judge(const std::string& row, bool is_right) {
    failures_ += is_right ? 0 : 1;
    say(fmt::format("{:<80}  {}", row, is_right ? "ok" : "WRONG"));
  }

  fs::path file_;
  int failures_ = 0;
};

class HardwareTest {
 public:
  HardwareTest(const fs::path& results, int seconds)
      : seconds_(seconds), report_(results / "report.txt"), rig_(results) {}

  bool run_all() {
    introduce();
    steady_work();
    alone("Bursts of 500 ms in every 1,300", 500, 1300);
    alone("Bursts of 30 ms in every 110", 30, 110);
    two_processes();
    memory();
    if (finds_cupti()) {
      threads();
      cost_of_probe("Short kernels, one by one", "launches", seconds_ / 2);
      cost_of_probe("Short kernels in graphs", "graphs", seconds_ * 5);
      pytorch();
    }
    pause();
    report_.say(report_.failures() == 0 ? "\nPASS"
                                        : fmt::format("\nFAIL: {} wrong", report_.failures()));
    return report_.failures() == 0;
  }

 private:
  void introduce() {
    for (const auto& [labels, one] :
         rig_.scrape().select("accelstat_device_info", {{"device", rig_.address()}})) {
      report_.say(fmt::format("{} at {}", labels.at("model"), rig_.address()));
    }
    report_.say(rig_.control({"status"}).out);
    if (has_host_pids_) return;
    report_.say(
        "This is a container with pids of its own. The driver's figures are compared for "
        "the whole GPU only.");
  }

  [[nodiscard]] Words bursts(int seconds, int on_ms, int every_ms, int offset_ms = 0,
                             int linger_ms = 0) const {
    return rig_.workload({"bursts", std::to_string(seconds), std::to_string(on_ms),
                          std::to_string(every_ms), std::to_string(offset_ms),
                          std::to_string(linger_ms)});
  }

  Trial run_trial(const std::string& title, const std::vector<Words>& commands, Probe probe) {
    const Trial trial = rig_.run_trial(title, commands, probe);
    for (const Job& job : trial.jobs) {
      if (job.status != 0) report_.compare_counts("exit status; see workloads.txt", 0, job.status);
    }
    return trial;
  }

  void compare_estimates(const Trial& trial) {
    double whole = 0;
    for (const Job& job : trial.jobs) {
      whole += job.says("busy");
      if (!has_host_pids_) continue;
      report_.compare_seconds("seconds of the process, by the driver", job.says("busy"),
                              trial.rise(job_estimate, job.labels));
    }
    report_.compare_seconds(
        "seconds of the GPU, by the driver", whole,
        trial.rise(device_estimate, {{"device", rig_.address()}, {"engine", "cuda"}}),
        trial.smi_seconds);
  }

  /// The first scrape may be a poll old, and nvidia-smi's power is itself a mean.
  void compare_sensors(const Trial& trial) {
    const Labels gpu{{"device", rig_.address()}};
    const double joules = trial.rise("accelstat_device_estimated_energy_joules_total", gpu);
    const double smi = trial.smi_watts * trial.seconds;
    report_.require(fmt::format("{:.0f} J, and {:.0f} J by nvidia-smi's power", joules, smi),
                    smi > 0 && std::abs(joules - smi) <= (smi / 10) + trial.smi_watts);
    if (has_host_pids_) {
      const Job& job = trial.jobs.front();
      const double own = trial.rise("accelstat_process_estimated_energy_joules_total",
                                    {{"process_id", job.labels.at("process_id")}});
      report_.require(fmt::format("{:.0f} J of them are the process's", own),
                      own >= 0.7 * joules * job.says("busy") / trial.seconds);
    }
    const double celsius = trial.after.sum("accelstat_device_temperature_celsius", gpu);
    const double megahertz = trial.after.sum("accelstat_device_clock_hertz", gpu) / 1e6;
    report_.require(fmt::format("{:.0f} degrees, and {:.0f} MHz", celsius, megahertz),
                    celsius > 5 && celsius < 110 && megahertz > 100 && megahertz < 4000);
  }

  /// Its kernel has one block, and so keeps one multiprocessor of at least 40 busy.
  void steady_work() {
    const std::string title = "Steady work";
    report_.section(title);
    const Trial trial = run_trial(title, {bursts(seconds_, 100, 100)}, Probe::off);
    compare_estimates(trial);
    compare_sensors(trial);
    const std::string cores = "accelstat_device_estimated_core_seconds_total";
    const auto of_kind = [&](const char* kind) {
      return Labels{{"device", rig_.address()}, {"kind", kind}};
    };
    if (!rig_.has_gpm()) {
      report_.compare_counts("series of core seconds, with no GPM", 0,
                             static_cast<double>(trial.after.count(cores, of_kind("any"))));
      return;
    }
    const double share = trial.rise(cores, of_kind("any")) / trial.jobs[0].says("busy");
    report_.require(fmt::format("by GPM, one multiprocessor of {:.0f} was at work", 1 / share),
                    share > 1.0 / 400 && share < 1.0 / 20);
    report_.require("by GPM, no tensor unit was",
                    trial.after.count(cores, of_kind("tensor")) == 1 &&
                        trial.rise(cores, of_kind("tensor")) < 0.01);
  }

  /// Each context takes some memory too, so it goes by the difference of two processes.
  void memory() {
    report_.section("Memory, in MiB");
    const Labels gpu{{"device", rig_.address()}};
    const auto mebibytes = [&](const std::string& metric, const Labels& labels) {
      return rig_.scrape().sum("accelstat_" + metric, labels) / (1 << 20);
    };
    const double before = mebibytes("device_memory_bytes", gpu);
    Process small{rig_.workload({"hold", "60", "64"})};
    Process large{rig_.workload({"hold", "60", "1088"})};
    eventually([&] { return mebibytes("device_memory_bytes", gpu) >= before + 64 + 1088; });
    std::this_thread::sleep_for(3s);  // for the slower of the two, and for a poll
    report_.compare_mebibytes("of the GPU, by nvidia-smi", rig_.smi_mebibytes(),
                              mebibytes("device_memory_bytes", gpu));
    const auto difference = [&](const std::string& metric) {
      return mebibytes(metric, {{"process_id", std::to_string(large.pid())}}) -
             mebibytes(metric, {{"process_id", std::to_string(small.pid())}});
    };
    if (has_host_pids_)
      report_.compare_mebibytes("one process holds more by", 1024,
                                difference("process_memory_bytes"));
    for (Process* process : {&small, &large}) {
      process->signal(SIGKILL);
      process->wait();
    }
    if (!has_host_pids_) return;
    report_.require("their series go when they are killed",
                    eventually([&] { return difference("process_memory_bytes") == 0; }));
    report_.compare_mebibytes("but their peaks stay", 1024,
                              difference("process_memory_peak_bytes"));
  }

  void alone(const std::string& title, int on_ms, int every_ms) {
    report_.section(title);
    compare_estimates(run_trial(title, {bursts(seconds_, on_ms, every_ms)}, Probe::off));
  }

  /// In turns, since events would also time the other's slices of the GPU. They linger, as the last
  /// work of two that exit together cannot be told apart.
  void two_processes() {
    const std::string title = "Two processes in turns";
    report_.section(title);
    compare_estimates(run_trial(
        title,
        {bursts(seconds_ * 2, 1300, 2300, 0, 2000), bursts(seconds_ * 2, 600, 2300, 1500, 2000)},
        Probe::off));
  }

  bool finds_cupti() {
    const Trial trial = run_trial("The probe loads", {bursts(1, 100, 100)}, Probe::on);
    if (trial.rise("accelstat_probe_errors_total", {{"reason", "no_library"}}) == 0) return true;
    report_.say(
        "\nThe probe is left out, as it finds no CUPTI 12 or later that the driver supports. "
        "Put one on LD_LIBRARY_PATH to test it.");
    return false;
  }

  void threads() {
    const std::string title = "Four threads, with the probe";
    report_.section(title);
    const Trial trial =
        run_trial(title, {rig_.workload({"threads", std::to_string(seconds_)})}, Probe::by_thread);
    const Job& job = trial.jobs.front();
    compare_estimates(trial);
    report_.compare_seconds("seconds of the process, by the probe", job.says("busy"),
                            trial.rise(job_seconds, job.labels));
    report_.compare_counts("kernels named spin", job.says("kernels"),
                           trial.rise("accelstat_kernel_executions_total", {{"kernel", "spin"}}));
    for (const std::string name : {"worker1", "worker2", "worker3", "worker4"}) {
      report_.compare_counts(
          "kernels of " + name, job.says(name),
          trial.rise("accelstat_thread_executions_total", {{"thread_name", name}}));
    }
  }

  void cost_of_probe(const std::string& title, const std::string& mode, int seconds) {
    report_.section(title);
    const Job bare = run_trial(title, {rig_.workload({mode, "2"})}, Probe::off).jobs.front();
    const Trial trial = run_trial(title + ", with the probe",
                                  {rig_.workload({mode, std::to_string(seconds)})}, Probe::on);
    const Job& job = trial.jobs.front();
    // CUDA may run a graph's copy or fill as one or two kernels of its own.
    report_.compare_counts("kernels", job.says("kernels"), trial.rise(job_kernels, job.labels),
                           2 * job.says("copies"));
    report_.compare_counts("kernels lost, or with no time", 0,
                           trial.rise("accelstat_collector_losses_total"));
    const auto microseconds = [](const Job& each) {
      return each.says("elapsed") / each.says("kernels") * 1e6;
    };
    report_.say(fmt::format("  a kernel takes {:.2f} us, and {:.2f} us with the probe: {:+.0f}%",
                            microseconds(bare), microseconds(job),
                            ((microseconds(job) / microseconds(bare)) - 1) * 100));
    const double mebibytes = job.says("mebibytes") - bare.says("mebibytes");
    report_.require(
        fmt::format("the probe takes {:.0f} MiB of the GPU's memory, of at most 128", mebibytes),
        mebibytes <= 128);
  }

  void pytorch() {
    const fs::path python = find_program("python3");
    if (python.empty() ||
        run_slowly({python, "-c", "import torch; assert torch.version.cuda"}).status != 0) {
      report_.say("\nPyTorch for CUDA is not installed, so it is left out.");
      return;
    }
    const Words script{python, binary_dir() / "pytorch.py"};
    std::string title = "PyTorch, with the probe";
    report_.section(title);
    const Trial plain =
        run_trial(title, {{script[0], script[1], std::to_string(seconds_)}}, Probe::on);
    compare_estimates(plain);
    report_.compare_seconds("seconds of the process, by the probe", plain.jobs[0].says("busy"),
                            plain.rise(job_seconds, plain.jobs[0].labels));

    title = "PyTorch's profiler";
    report_.section(title);
    const Words profile{script[0], script[1], "1", "profile"};
    const Job bare = run_trial(title, {profile}, Probe::off).jobs.front();
    const Trial probed = run_trial(title + ", with the probe", {profile}, Probe::on);
    report_.say(fmt::format("  of {:.0f} kernels it sees {:.0f}, and {:.0f} with the probe",
                            bare.says("launched"), bare.says("profiled"),
                            probed.jobs[0].says("profiled")));
    report_.compare_counts("probes that yield to it", 1,
                           probed.rise("accelstat_probe_errors_total", {{"reason", "yielded"}}));
  }

  void pause() {
    report_.section("A pause");
    report_.require("the daemon has the driver open", rig_.open_driver_files() > 0);
    report_.compare_counts("exit status of pause", 0, rig_.control({"pause", "--for=1m"}).status);
    report_.compare_counts("the daemon's open files of the driver", 0,
                           static_cast<double>(rig_.open_driver_files()));
    std::ignore = rig_.control({"start"});  // it fails if another GPU is under MIG
    compare_estimates(run_trial("After a pause", {bursts(3, 100, 100)}, Probe::off));
  }

  int seconds_;
  bool has_host_pids_ = host::shows_host_pids("/proc");
  Report report_;
  Rig rig_;
};

}  // namespace
}  // namespace accelstat::test

int main(int count, char** words) {
  const std::span arguments{words, static_cast<std::size_t>(count)};
  const auto seconds = count == 3 ? accelstat::parse_decimal(arguments[2]) : std::nullopt;
  if (!seconds || *seconds < 2 || *seconds > 20) {
    std::puts("usage: run.sh [RESULTS-FOLDER [SECONDS]], with SECONDS from 2 to 20");
    return 2;
  }
  try {
    const auto results = std::filesystem::absolute(arguments[1]);
    const bool has_passed =
        accelstat::test::HardwareTest{results, static_cast<int>(*seconds)}.run_all();
    fmt::print("The results are in {}\n", results.native());
    return has_passed ? 0 : 1;
  } catch (const std::exception& error) {
    std::printf("FAIL: %s\n", error.what());
    return 1;
  }
}
