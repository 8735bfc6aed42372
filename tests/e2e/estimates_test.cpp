// Busy time with no opt-in: from NVML, and from KFD.

#include <cmath>

#include "collectors/feeds/proc/tasks.hpp"
#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

const std::string process_estimate = "accelstat_process_estimated_busy_seconds_total";

struct TwoProcesses : ProbeMachine {
  TwoProcesses() {
    files.spawn(100, "train", "/system.slice/train.service");
    files.spawn(200, "infer", "/system.slice/infer.service");
  }

  /// The first process has three times the second's share, and the device has no more than both.
  void check_shares(const std::string& device, double busy_share, Time since) {
    REQUIRE(eventually([&] { return daemon->scrape().sum(process_estimate) > 0.3; }));
    const Scrape page = daemon->scrape();
    const double train =
        page.sum(process_estimate, {{"device", device}, {"process_name", "train"}});
    const double infer =
        page.sum(process_estimate, {{"device", device}, {"process_name", "infer"}});
    CHECK(std::abs(train - (3 * infer)) < 1e-6);
    CHECK(std::abs(page.sum("accelstat_device_estimated_busy_seconds_total") - train - infer) <
          1e-9);
    CHECK(train + infer <= busy_share * seconds_of(Clock::now() - since));
    CHECK(page.sum("accelstat_workload_estimated_busy_seconds_total",
                   {{"unit", "train.service"}}) == train);
    CHECK(page.count("accelstat_device_executions_total") == 0);
  }

  Words flags{"--series.warmup=0", "--path.procfs=" + files.host().procfs.native()};
};

}  // namespace

TEST_CASE_METHOD(TwoProcesses, "kfd: busy time is shared by occupancy and else unattributed") {
  kfd.occupy(100, 500, 30);
  kfd.occupy(200, 500, 10);
  files.set_attribute(amd_gpu(0), "gpu_busy_percent", "40");
  const Time since = Clock::now();
  start_daemon(flags);
  check_shares(rocm.first_gpu, 0.4, since);
  kfd.open(100, 501);
  files.set_attribute(amd_gpu(1), "gpu_busy_percent", "100");
  CHECK(shows(process_estimate, {{"device", "0000:04:00.0"}, {"process_id", "unattributed"}}));
  fs::remove(files.host().sysfs / "class/drm/card2/device/gpu_busy_percent");
  CHECK(GpuMachine::becomes(*daemon, "kfd", "unsupported", "0000:05:00.0"));
}

TEST_CASE_METHOD(ProbeMachine, "cuda: NVML finds the GPUs and gives each process its busy time") {
  if (lacks(feeds::shows_host_pids("/proc"), "the host's pid namespace")) return;
  // NVML's pids are believed only where /proc is the daemon's own.
  const Process sleeper{{find_program("sleep"), "60"}};
  write_file(folder / "nvml/use",
             fmt::format("{} 30 {} 10 0 0 300 4000000", ::getpid(), sleeper.pid()));
  const Time since = Clock::now();
  start_daemon();
  REQUIRE(eventually([&] { return daemon->scrape().sum(process_estimate) > 0.3; }));
  const Scrape page = daemon->scrape();
  const double slept =
      page.sum(process_estimate, {{"device", "0000:1a:00.0"}, {"process_name", "sleep"}});
  CHECK(std::abs(page.sum(process_estimate) - (4 * slept)) < 1e-6);
  CHECK(4 * slept <= 0.4 * seconds_of(Clock::now() - since));
  CHECK(page.sum(losses, {{"reason", "implausible"}}) > 0);
  CHECK(page.count("accelstat_device_info",
                   {{"vendor", "nvidia"}, {"model", "NVIDIA A100-SXM4-40GB"}}) == 2);
  CHECK(page.count("accelstat_device_cycles_total") == 0);
}

TEST_CASE_METHOD(ProbeMachine, "cuda: the time that a GPU was suspended is billed to nobody") {
  const fs::path status =
      files.host().sysfs / "bus/pci/drivers/nvidia/0000:1a:00.0/power/runtime_status";
  start_daemon();
  simulated::put_file(status, "suspended\n");
  std::this_thread::sleep_for(2s);
  const Time woken = Clock::now();
  simulated::put_file(folder / "nvml/use", fmt::format("{} 100", ::getpid()));
  simulated::put_file(status, "active\n");
  REQUIRE(shows(process_estimate));
  const double billed = daemon->scrape().sum(process_estimate);
  CHECK(billed < seconds_of(Clock::now() - woken) + 1);
}

TEST_CASE_METHOD(ProbeMachine, "cuda: the probe counts where NVML gives nothing") {
  start_daemon();
  simulated::put_file(folder / "nvml/status", "3");
  CHECK(eventually([&] { return daemon->process.err().find("under MIG") != std::string::npos; }));
  CHECK(workload(cuda, "launch a 0 1 10 5 1").wait() == 0);
  CHECK(daemon->reaches(5, "accelstat_device_executions_total"));
}

}  // namespace accelstat::test
