// Processes and devices that come, go and hang while they are measured.

#include "collectors/host/proc/tasks.hpp"
#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

const std::string estimated_time = "accelstat_process_estimated_busy_seconds_total";

/// See tests/stand_ins/stuck_exec.cpp.
std::string stuck_exec() { return binary_dir() / "stand_ins/libstuck_exec.so"; }

}  // namespace

TEST_CASE_METHOD(ProbeMachine,
                 "owners: a process that exits before NVML reports it keeps its name") {
  if (lacks(host::shows_host_pids("/proc"), "the host's pid namespace")) return;
  start_daemon({"--poll.interval=1h"});
  Process job = workload(cuda, "launch main 0 1 1000 5 1\nawait {}/leave\n");
  REQUIRE(eventually([&] {
    GpuMachine::control(*daemon, {"start"});  // brings a poll
    return daemon->scrape().sum(kernels) == 5;
  }));
  const auto info = daemon->scrape().select("accelstat_process_info");
  use_nvidia(job.pid(), 1ms, 1ms, 500ms, stand_in::NvmlModel::sm, 1);
  std::this_thread::sleep_until(nvidia_busy_until + 500ms);
  touch("leave");
  REQUIRE(job.wait() == 0);

  REQUIRE(GpuMachine::control(*daemon, {"start"}).status == 0);
  const Scrape page = daemon->scrape();
  const Labels pid{{"process_id", std::to_string(job.pid())}};
  REQUIRE(page.count(estimated_time, pid) == 1);
  CHECK(page.sum(estimated_time, {{"process_name", "gpu_workload"}}) > 0);
  CHECK(page.select("accelstat_process_info") == info);
}

TEST_CASE_METHOD(ProbeMachine, "owners: a process that exits during a stop or a pause expires") {
  files.spawn(10, "train");
  start_daemon({"--series.linger=100ms", "--path.procfs=" + files.host().procfs.native()});
  use_nvidia(10, 1ms, 1ms);
  REQUIRE(shows(estimated_time, {{"process_id", "10"}}));
  const Words command = GENERATE(Words{"stop"}, Words{"pause", "--for=1h"});
  REQUIRE(GpuMachine::control(*daemon, command).status == 0);
  files.end(10);
  CHECK(eventually(
      [&] { return daemon->scrape().count(estimated_time, {{"process_id", "10"}}) == 0; }));
}

TEST_CASE_METHOD(GpuMachine, "owners: a GPU that returns under another driver says so") {
  simulated::Machine::Gpu gpu{"0000:03:00.0", "radeon", 1, 0x1002, 0x6798};
  machine.files().plug(gpu);
  const Daemon daemon{flags(), launch};
  REQUIRE(daemon.reaches(1, "accelstat_device_info", {{"driver", "radeon"}}));
  machine.files().unplug(gpu);
  gpu.driver = "amdgpu";
  machine.files().plug(gpu);
  CHECK(daemon.reaches(1, "accelstat_device_info", {{"driver", "amdgpu"}}));
  CHECK(daemon.scrape().count("accelstat_device_info", {{"device", gpu.address}}) == 1);
}

TEST_CASE_METHOD(ProbeMachine, "owners: a process that is stuck in exec holds up no other probe") {
  daemons_environment = {"LD_PRELOAD=" + stuck_exec(), "ASAN_OPTIONS=verify_asan_link_order=0"};
  start_daemon();
  fs::create_symlink(program, folder / "stuck");
  const fs::path usual = std::exchange(program, folder / "stuck");
  const Process stuck = workload(cuda, "launch main 0 1 1000 1 1\nsay connected\nawait {}/never\n");
  REQUIRE(says(stuck, "connected"));
  program = usual;
  const Process other = workload(cuda, "launch main 0 1 1000 5 1\nawait {}/never\n");
  CHECK(daemon->reaches(5, kernels, {{"process_name", "gpu_workload"}}));
}

TEST_CASE_METHOD(GpuMachine, "owners: a process that is stuck in exec holds up no other on a GPU") {
  launch.environment.front() += ":" + stuck_exec();
  const auto [collector, other, metric] =
      GENERATE(std::tuple{"fdinfo", "--no-collector.jobs", "accelstat_process_busy_seconds_total"},
               std::tuple{"jobs", "--no-collector.fdinfo", "accelstat_process_executions_total"});
  const Daemon daemon{flags({other}), launch};
  REQUIRE(becomes(daemon, collector, "running"));
  machine.spawn(100, "stuck");
  machine.spawn(200, "game");
  CHECK(eventually([&, metric = metric] {
    for (const std::uint64_t pid : {100, 200}) {
      const Time now = Clock::now();
      machine.complete(machine.submit({pid, pid, 1000}, now), now + 1ms);
    }
    return daemon.scrape().sum(metric, {{"process_name", "game"}}) > 0;
  }));
}

}  // namespace accelstat::test
