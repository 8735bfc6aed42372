#include "tests/hardware/rig.hpp"

#include <fmt/format.h>

#include <csignal>
#include <sstream>
#include <stdexcept>

#include "common/base/clock.hpp"
#include "common/base/text.hpp"
#include "tests/support/eventually.hpp"

namespace accelstat::test {
namespace {

constexpr std::chrono::seconds kLongestRun = 120s;

/// Of one column of nvidia-smi's lines; absent if it has no number.
std::optional<double> mean_of(std::string_view lines, int column) {
  double sum = 0;
  int count = 0;
  while (!lines.empty()) {
    std::string_view line = take_until(lines, '\n');
    for (int each = 0; each < column; ++each) take_until(line, ',');
    if (double value = 0; std::istringstream{std::string{line}} >> value) {
      sum += value;
      ++count;
    }
  }
  return count > 0 ? std::optional{sum / count} : std::nullopt;
}

}  // namespace

Outcome run_slowly(const Words& command) {
  Process process{command};
  const bool has_ended = eventually([&] { return process.has_ended(); }, kLongestRun);
  return {has_ended ? process.wait() : -1, process.out(), process.err()};
}

double Job::says(const std::string& name) const {
  const auto found = figures.find(name);
  return found != figures.end() ? found->second : 0;
}

Rig::Rig(fs::path results) : results_(std::move(results)) {
  write_file(results_ / "workloads.txt", "");
  build_workload();
  const Outcome found = run_slowly(workload({"address"}));
  if (found.status != 0) throw std::runtime_error{"no CUDA device can be used: " + found.err};
  address_ = lower_case(trim(found.out));
  describe_machine();
  nvml_log_.emplace(address_, results_ / "nvml.txt");
  // Only cuda, so that nothing else of the machine is touched.
  daemon_.emplace(accelstat(
      {"--web.listen-address=127.0.0.1:0", "--runtime.directory=" + scratch_.path().native(),
       "--no-collector.allocations", "--no-collector.dpa", "--no-collector.fdinfo",
       "--no-collector.jobs", "--no-collector.kfd", "--no-collector.npu", "--no-collector.ranges",
       "--no-collector.sqtt", "--collector.kernel-names", "--series.warmup=0",
       "--series.linger=1h"}));
  web_address_ = "127.0.0.1:" + daemon_->wait_for_log("://127.0.0.1:");
  web_address_.resize(web_address_.find('/'));
  eventually([this] {
    const Scrape page = scrape();
    return page.count("accelstat_collector_state", {{"device", address_}}) > 0 &&
           page.sum("accelstat_collector_state", {{"device", address_}, {"state", "waiting"}}) == 0;
  });
}

Rig::~Rig() {
  daemon_->signal(SIGTERM);
  daemon_->wait();
  append_file(results_ / "machine.txt", "== the daemon's log\n" + daemon_->err());
}

void Rig::build_workload() const {
  const fs::path nvcc = find_program("nvcc");
  if (nvcc.empty()) throw std::runtime_error{"nvcc is not on PATH; install the CUDA toolkit"};
  const Outcome built = run_slowly({nvcc, "-O2", "-arch=native", binary_dir() / "workload.cu", "-o",
                                    scratch_ / "workload", "-lpthread"});
  if (built.status != 0) throw std::runtime_error{"nvcc failed:\n" + built.out + built.err};
}

void Rig::describe_machine() const {
  const std::string script = R"(exec 2>&1; set -x
    uname -r; nvcc --version; nvidia-smi -q -i "$1"; cat "/proc/driver/nvidia/gpus/$1/power"
    grep . "/sys/bus/pci/devices/$1"/power/control "/sys/bus/pci/devices/$1"/power/runtime_status)";
  write_file(results_ / "machine.txt", run_slowly({"/bin/sh", "-c", script, "sh", address_}).out);
}

Words Rig::workload(Words arguments) const {
  arguments.insert(arguments.begin(), scratch_ / "workload");
  return arguments;
}

Outcome Rig::control(Words words) const {
  words.push_back("--runtime.directory=" + scratch_.path().native());
  return run(accelstat(words));
}

Scrape Rig::scrape() const { return Scrape{Client{web_address_}.get("/metrics").body}; }

double Rig::smi_mebibytes() const {
  const fs::path program = find_program("nvidia-smi");
  if (program.empty()) return 0;
  const Outcome outcome = run_slowly(
      {program, "-i", address_, "--query-gpu=memory.used", "--format=csv,noheader,nounits"});
  return static_cast<double>(parse_decimal(trim(outcome.out)).value_or(0));
}

bool Rig::has_gpm() const {
  return contents(results_ / "nvml.txt").find(" nvmlGpmSampleGet ") != std::string::npos;
}

std::size_t Rig::open_driver_files() const {
  return std::ranges::count_if(
      entries_of(fmt::format("/proc/{}/fd", daemon_->pid())), [](const fs::path& link) {
        std::error_code closed;
        return read_symlink(link, closed).filename().native().starts_with("nvidia");
      });
}

Job Rig::finish(const std::string& title, Process& process) const {
  const bool has_ended = eventually([&] { return process.has_ended(); }, kLongestRun);
  Job job{{{"device", address_}, {"engine", "cuda"}, {"process_id", std::to_string(process.pid())}},
          has_ended ? process.wait() : -1};
  append_file(results_ / "workloads.txt", fmt::format("# {}\npid {}\n{}{}", title, process.pid(),
                                                      process.out(), process.err()));
  std::istringstream lines{process.out()};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words{line};
    if (std::string name; words >> name) words >> job.figures[name];
  }
  return job;
}

Trial Rig::run_trial(const std::string& title, const std::vector<Words>& commands, Probe probe) {
  const Scrape before = scrape();
  const Time began = Clock::now();
  std::optional<Process> smi;
  if (const fs::path program = find_program("nvidia-smi"); !program.empty()) {
    smi.emplace(Words{program, "-i", address_, "--query-gpu=utilization.gpu,power.draw",
                      "--format=csv,noheader,nounits", "--loop-ms=100"});
  }
  Launch launch{{"ACCELSTAT_PROBE_SOCKET=" + (scratch_ / "probes/probe.sock").native()}};
  if (probe == Probe::by_thread) launch.environment.emplace_back("ACCELSTAT_PROBE_THREADS=1");
  if (probe != Probe::off) {
    launch.environment.push_back("CUDA_INJECTION64_PATH=" +
                                 (binary_dir() / "libaccelstat-cuda.so").native());
  }
  std::list<Process> processes;
  for (const Words& command : commands) processes.emplace_back(command, launch);
  std::vector<Job> jobs;
  for (Process& process : processes) jobs.push_back(finish(title, process));

  // For the driver's last sample, and then for a whole poll.
  std::this_thread::sleep_for(1s);
  for (int polls = 0; polls < 2; ++polls) {
    const auto last_poll = [this] {
      return scrape().sum("accelstat_collector_last_success_timestamp_seconds",
                          {{"device", address_}});
    };
    eventually([&, seen = last_poll()] { return last_poll() != seen; });
  }
  if (!smi) return {jobs, before, scrape(), std::nullopt};
  smi->signal(SIGINT);
  const double seconds = seconds_of(Clock::now() - began);
  smi->wait();
  Trial trial{jobs,   before, scrape(), mean_of(smi->out(), 0), mean_of(smi->out(), 1).value_or(0),
              seconds};
  if (trial.smi_seconds) *trial.smi_seconds *= seconds / 100;
  return trial;
}

}  // namespace accelstat::test
