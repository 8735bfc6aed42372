// NVIDIA GPUs with no opt-in, through the stand-in for NVML.

#include <cmath>

#include "collectors/host/proc/tasks.hpp"
#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

using stand_in::NvmlModel;

struct Nvidia : ProbeMachine {
  static inline const std::string first = "0000:1a:00.0";

  Nvidia() {
    files.spawn(10, "train", "/system.slice/train.service");
    files.spawn(11, "transcode", "/system.slice/transcode.service");
  }

  [[nodiscard]] double seconds(const std::string& pid, const std::string& engine = "cuda") const {
    return daemon->scrape().sum("accelstat_process_estimated_busy_seconds_total",
                                {{"device", first}, {"process_id", pid}, {"engine", engine}});
  }

  /// Whether, once the work is over, the figure is within 10% of `truth` or one sample of it.
  [[nodiscard]] bool settles_at(double truth, const std::string& pid,
                                const std::string& engine = "cuda") const {
    std::this_thread::sleep_until(nvidia_busy_until + 1s);
    return eventually(
        [&] { return std::abs(seconds(pid, engine) - truth) <= std::max(truth / 10, 0.17); });
  }

  void set_power(const std::string& name, const std::string& value) const {
    simulated::put_file(files.host().sysfs / "bus/pci/drivers/nvidia" / first / "power" / name,
                        value + "\n");
  }

  [[nodiscard]] std::string doctor() const {
    return GpuMachine::control(*daemon, {"doctor", "--path.sysfs=/nonexistent"}).out;
  }

  [[nodiscard]] std::string nvml(const std::string& file) const {
    return contents(folder / "nvml" / file);
  }

  Words flags{"--series.warmup=0", "--path.procfs=" + files.host().procfs.native()};
};

}  // namespace

TEST_CASE_METHOD(ProbeMachine, "nvidia: NVML finds the GPUs and names a real process") {
  if (lacks(host::shows_host_pids("/proc"), "the host's pid namespace")) return;
  const Process sleeper{{find_program("sleep"), "60"}};
  use_nvidia(sleeper.pid(), 3ms, 10ms);
  start_daemon();
  CHECK(shows("accelstat_process_estimated_busy_seconds_total",
              {{"device", "0000:1a:00.0"}, {"process_name", "sleep"}}));
  const Scrape page = daemon->scrape();
  CHECK(page.count("accelstat_device_info",
                   {{"vendor", "nvidia"}, {"model", "NVIDIA A100-SXM4-40GB"}}) == 2);
  CHECK(page.sum("accelstat_engine_capacity", {{"engine", "cuda"}}) == 2);
  CHECK(page.count("accelstat_device_cycles_total") == 0);
}

TEST_CASE_METHOD(Nvidia, "nvidia: a job that starts after an idle quarter of a minute counts") {
  set_power("control", "auto");  // as the udev rule of NVIDIA's packages leaves every GPU
  set_power("runtime_suspended_time", "0");
  write_file(
      files.host().procfs / "driver/nvidia/gpus" / first / "power",
      "Runtime D3 status:          Disabled by default\nVideo Memory:               Active\n");
  start_daemon(flags);
  std::this_thread::sleep_for(12s);
  use_nvidia(10, 1ms, 1ms, 2s);
  CHECK(settles_at(2, "10"));
}

TEST_CASE_METHOD(Nvidia, "nvidia: the device has the driver's total and video is an engine") {
  refuse("samples", GENERATE(0, 3, 6));  // or they are not supported, or never found
  start_daemon(flags);
  use_nvidia(10, 12ms, 100ms, 5s, NvmlModel::encoder);
  use_nvidia(11, 53ms, 100ms, 5s, NvmlModel::decoder);
  use_nvidia(11, 9ms, 10ms, 5s, NvmlModel::encoder, 1);
  use_nvidia(0, 1ms, 2ms, 5s);
  CHECK(settles_at(0.6, "10", "video"));
  CHECK(settles_at(2.65, "11", "video"));
  CHECK(settles_at(2.5, "unattributed"));
  CHECK(seconds("10") + seconds("11") == 0);
}

TEST_CASE_METHOD(Nvidia, "nvidia: a process that has exited gets its last work") {
  flags.emplace_back("--poll.interval=1h");
  start_daemon(flags);
  use_nvidia(10, 1ms, 1ms, 3s);
  std::this_thread::sleep_for(1s);
  REQUIRE(GpuMachine::control(*daemon, {"start"}).status == 0);  // brings a poll
  std::this_thread::sleep_for(2500ms);
  write_file(folder / "nvml/exited", "10");
  files.end(10);
  REQUIRE(GpuMachine::control(*daemon, {"start"}).status == 0);
  CHECK(settles_at(3, "10"));
}

TEST_CASE_METHOD(Nvidia, "nvidia: an idle process that exits is not billed for others' work") {
  start_daemon(flags);
  use_nvidia(10, 1ms, 1ms, 500ms);
  REQUIRE(settles_at(0.5, "10"));
  std::this_thread::sleep_for(3s);
  use_nvidia(0, 1ms, 1ms, 2s);
  REQUIRE(eventually([&] { return seconds("unattributed") > 0.1; }));
  write_file(folder / "nvml/exited", "10");
  files.end(10);
  CHECK(settles_at(2, "unattributed"));
  CHECK(settles_at(0.5, "10"));
}

TEST_CASE_METHOD(Nvidia, "nvidia: a poll interval that outlasts the driver's samples is named") {
  flags.emplace_back("--poll.interval=13s");
  start_daemon(flags);
  CHECK_NOTHROW(daemon->process.wait_for_log("--poll.interval"));
}

TEST_CASE_METHOD(Nvidia, "nvidia: the time that a GPU was suspended is billed to nobody") {
  start_daemon(flags);
  set_power("runtime_status", "suspended");
  std::this_thread::sleep_for(2s);
  const Time woken = Clock::now();
  use_nvidia(10, 1ms, 1ms);
  set_power("runtime_status", "active");
  REQUIRE(eventually([&] { return seconds("10") > 0; }));
  const double billed = seconds("10");
  CHECK(billed < seconds_of(Clock::now() - woken) + 1);
}

TEST_CASE_METHOD(Nvidia, "nvidia: MIG's refusal restarts nothing and the probe still counts") {
  refuse("usage", 3);
  launch_daemon();
  REQUIRE(daemon->reaches(2, "accelstat_collector_state", {{"state", "unsupported"}}));
  const std::string starts = nvml("starts");
  std::this_thread::sleep_for(2s);
  CHECK(nvml("starts") == starts);
  CHECK(workload(cuda, "launch a 0 1 10 5 1").wait() == 0);
  CHECK(daemon->reaches(5, "accelstat_device_executions_total"));
  const Outcome report = GpuMachine::control(*daemon, {"doctor", "--path.sysfs=/nonexistent"});
  CHECK(report.status == 1);
  CHECK_THAT(report.out, has("under MIG") && has("billed nothing"));

  refuse("usage", 0);
  CHECK(GpuMachine::becomes(*daemon, "cuda", "running", first));
}

TEST_CASE_METHOD(Nvidia, "nvidia: a driver that names no process still gives the device's total") {
  refuse("processes", 3);
  launch_daemon(flags);
  REQUIRE(GpuMachine::becomes(*daemon, "cuda", "unsupported", first));
  use_nvidia(10, 1ms, 1ms, 2s);
  CHECK(settles_at(2, "unattributed"));
}

TEST_CASE_METHOD(Nvidia, "nvidia: a real fault restarts NVML and loses no work") {
  start_daemon(flags);
  const std::string starts = nvml("starts");
  refuse("usage", 999);
  REQUIRE(daemon->reaches(2, "accelstat_collector_state", {{"state", "failed"}}));
  use_nvidia(10, 1ms, 1ms, 1s);
  CHECK(eventually([&] { return nvml("starts") != starts; }));
  refuse("usage", 0);
  CHECK(settles_at(1, "10"));
}

TEST_CASE_METHOD(Nvidia, "nvidia: a listing that failed is asked for again") {
  const bool has_sysfs = GENERATE(false, true);
  if (!has_sysfs) fs::remove_all(files.host().sysfs / "bus/pci/drivers/nvidia");  // as under WSL
  refuse("init", 999);
  launch_daemon(flags);
  CHECK(eventually([&] { return doctor().find("nvmlInit") != std::string::npos; }));
  refuse("init", 0);
  CHECK(GpuMachine::becomes(*daemon, "cuda", "running", first));
  CHECK(eventually([&] { return doctor().find("nvmlInit") == std::string::npos; }));
}

TEST_CASE_METHOD(Nvidia, "nvidia: a GPU with no PCI address is named with the reason") {
  fs::remove_all(files.host().sysfs / "bus/pci/drivers/nvidia");
  refuse("pci", 3);
  launch_daemon(flags);
  daemon->process.wait_for_log("is not measured");
  CHECK_THAT(doctor(), has("GPU 1 (NVIDIA A100-SXM4-40GB) is not measured") && has("Jetson"));
  std::this_thread::sleep_for(2s);
  CHECK(nvml("starts") == "1");
}

TEST_CASE_METHOD(Nvidia, "nvidia: a pause frees one GPU and the others count on") {
  start_daemon(flags);
  use_nvidia(10, 1ms, 1ms, 3s);
  const Outcome pause = GpuMachine::control(*daemon, {"pause", "1b:00.0", "--for=10m"});
  REQUIRE(pause.status == 0);
  CHECK_THAT(nvml("attached"), !has("1B:00.0"));
  CHECK(settles_at(3, "10"));
  CHECK(nvml("attached") == "driver 0000:1A:00.0");
}

TEST_CASE_METHOD(Nvidia, "nvidia: after a stop nothing touches the driver while it is reloaded") {
  start_daemon(flags);
  REQUIRE(GpuMachine::control(*daemon, {"stop"}).status == 0);
  const std::string starts = nvml("starts");
  const fs::path driver = files.host().sysfs / "bus/pci/drivers/nvidia";
  const auto has_collectors = [&](std::size_t count) {
    return eventually([&] {
      return daemon->scrape().count("accelstat_collector_up", {{"collector", "cuda"}}) == count;
    });
  };
  fs::rename(driver, folder / "unloaded");
  CHECK(has_collectors(0));
  fs::rename(folder / "unloaded", driver);
  CHECK(has_collectors(2));
  CHECK(nvml("starts") == starts);
  CHECK(nvml("attached").empty());

  REQUIRE(GpuMachine::control(*daemon, {"start"}).status == 0);
  use_nvidia(10, 1ms, 1ms, 1s);
  CHECK(settles_at(1, "10"));
}

}  // namespace accelstat::test
