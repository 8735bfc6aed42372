// MIG and GPM, through the stand-in for NVML.

#include <nlohmann/json.hpp>
#include <regex>

#include "collectors/host/proc/tasks.hpp"
#include "tests/e2e/mig_machine.hpp"

namespace accelstat::test {
namespace {

double seconds_in(const Scrape& page, const std::string& metric, const Labels& labels) {
  return page.sum("accelstat_" + metric + "_seconds_total", labels);
}

}  // namespace

TEST_CASE_METHOD(MigMachine, "mig: an instance's time is weighted by its multiprocessors") {
  double share = 48.0 / 132;
  SECTION("of all its compute instances") {}
  SECTION("also of the slices that have none") { put("mig-0", "0 2 MIG-a 16 1 3 9 0\n"); }
  SECTION("or by its slices if the GPU's number is refused") {
    refuse("profiles", 4);
    share = 3.0 / 7;
  }
  hold(10, 2, 100);
  work_in(2, "80 40 10");
  start();
  const Labels mine{{"partition", "gi2"}, {"process_id", "10"}};
  REQUIRE(shows("accelstat_process_usage_seconds_total", mine));
  const Scrape page = daemon->scrape();
  const double busy = seconds_in(page, "process_estimated_busy", mine);
  CHECK(is_near(seconds_in(page, "process_usage", mine), busy * share));
  CHECK(is_near(seconds_in(page, "process_estimated_core", {{"kind", "any"}}), busy * share / 2));
  CHECK(
      is_near(seconds_in(page, "process_estimated_core", {{"kind", "tensor"}}), busy * share / 8));
  CHECK(seconds_in(page, "device_usage", {}) == seconds_in(page, "process_usage", mine));
  CHECK(GpuMachine::becomes(*daemon, "cuda", "running", gpu));
}

TEST_CASE_METHOD(MigMachine, "mig: an instance is busy for GPM's percentage of the time") {
  hold(10, 2, 100);
  work_in(2, "50 0 0");
  const Time began = Clock::now();
  start();
  const auto busy = [&] { return seconds_in(daemon->scrape(), "device_estimated_busy", {}); };
  REQUIRE(eventually([&] { return busy() > 0; }));
  const Time counting = Clock::now();
  std::this_thread::sleep_for(1s);
  const double least = seconds_of(Clock::now() - counting) / 2;
  CHECK(eventually([&] { return busy() > least; }));
  const double counted = busy();
  CHECK(counted < seconds_of(Clock::now() - began) / 2);
}

TEST_CASE_METHOD(MigMachine, "mig: shared work goes to the only workload or else to nobody") {
  const auto [other, unit] =
      GENERATE(std::pair{11, "train.service"}, std::pair{12, "unattributed"});
  hold(10, 2, 100);
  hold(other, 2, 100);
  work_in(2, "80 40 10");
  start();
  REQUIRE(shows("accelstat_workload_usage_seconds_total", {{"unit", unit}}));
  const Scrape page = daemon->scrape();
  CHECK(page.count("accelstat_workload_usage_seconds_total") == 1);
  CHECK(seconds_in(page, "process_usage", {{"process_id", "unattributed"}}) ==
        seconds_in(page, "device_usage", {}));
}

TEST_CASE_METHOD(MigMachine, "mig: an A100 gives memory and says why it gives no time") {
  fs::remove(folder / "nvml/gpm");
  hold(10, 9, 100);
  start();
  CHECK(GpuMachine::becomes(*daemon, "cuda", "unsupported", gpu));
  CHECK(holds(100, "process_memory_bytes", {{"partition", "gi9"}}));
  CHECK(shows("accelstat_workload_held_seconds_total", {{"partition", "gi9"}}));
  CHECK(lacks_series("device_usage_seconds_total", {{"device", gpu}}));
  const Outcome report = command({"doctor"});
  CHECK(report.status == 1);
  CHECK_THAT(report.out, has("no busy time under MIG") && has("Hopper"));
  CHECK_NOTHROW(daemon->process.wait_for_log("no busy time under MIG"));
}

TEST_CASE_METHOD(MigMachine, "mig: a refusal of GPM is denied and the other figures stay") {
  hold(10, 2, 100);
  start();
  refuse("gpm", 4);
  CHECK(GpuMachine::becomes(*daemon, "cuda", "denied", gpu));
  CHECK(shows("accelstat_collector_errors_total", {{"device", whole_gpu}, {"reason", "denied"}}));
  CHECK(GpuMachine::becomes(*daemon, "cuda", "running", whole_gpu));
  hold(10, 2, 50);
  CHECK(holds(150, "process_memory_bytes", {}));
  CHECK_THAT(command({"doctor"}).out,
             has("lacks       cuda: core seconds") && has("CAP_SYS_ADMIN"));
  refuse("gpm", 0);
  CHECK(GpuMachine::becomes(*daemon, "cuda", "running", gpu));
}

TEST_CASE_METHOD(MigMachine, "mig: without the right to list processes the work is nobody's") {
  hold(10, 2, 100);
  work_in(2, "80 40 10");
  refuse("lists", 4);
  start();
  CHECK(GpuMachine::becomes(*daemon, "cuda", "denied", gpu));
  CHECK(shows("accelstat_workload_usage_seconds_total", {{"unit", "unattributed"}}));
  CHECK(holds(100, "device_memory_bytes", {{"partition", "gi2"}}));
}

TEST_CASE_METHOD(MigMachine,
                 "mig: a percentage that cannot be is a loss and only its metric stands") {
  work_in(2, GENERATE("50 129.4", "50 nan", "50 -1"));
  start();
  CHECK(shows(losses, {{"device", gpu}, {"reason", "implausible"}}));
  CHECK(shows("accelstat_device_usage_seconds_total", {{"partition", "gi2"}}));
  CHECK(lacks_series("device_estimated_core_seconds_total", {{"partition", "gi2"}}));
}

TEST_CASE_METHOD(MigMachine, "mig: the layout and the mode change while the daemon runs") {
  start();
  const std::string capacity = "device_memory_capacity_bytes";
  REQUIRE(holds(40960, capacity, {{"partition", "gi9"}}));
  put("mig-0", "0 1 MIG-d 64 4 4 5 0\n");
  work_in(1, "100 100 100");
  CHECK(shows("accelstat_device_usage_seconds_total", {{"partition", "gi1"}}));
  CHECK(holds(40960, capacity, {{"device", gpu}}));

  fs::remove(folder / "nvml/mig-0");
  CHECK(lacks_series(capacity, {{"partition", "gi1"}}));
  use_nvidia(10, 1ms, 1ms);
  CHECK(shows("accelstat_process_usage_seconds_total", {{"process_id", "10"}}));
  REQUIRE(command({"stop"}).status == 0);
  CHECK(contents(folder / "nvml/gpm-buffers") == "0");
}

TEST_CASE_METHOD(MigMachine, "mig: a probe's kernels are in their process's instance") {
  if (lacks(host::shows_host_pids("/proc"), "the host's pid namespace")) return;
  put("mig-1", layout);
  start({"--path.procfs=/proc"});
  const Process job = workload(cuda, "await {0}/go launch a 0 1 10 5 1 await {0}/end");
  put("holders", fmt::format("1 C {} 9 1048576\n", job.pid()));
  REQUIRE(holds(1, "process_memory_bytes", {}));
  touch("go");
  CHECK(daemon->reaches(5, "accelstat_process_executions_total", {{"partition", "gi9"}}));
}

TEST_CASE_METHOD(MigMachine, "gpm: a whole GPU's core seconds are shared by busy time") {
  hold(10, -1, 100);
  hold(11, -1, 100);
  start();
  use_nvidia(10, 1ms, 1ms, 1h, stand_in::NvmlModel::sm, 1);
  REQUIRE(shows("accelstat_process_usage_seconds_total"));
  work_in(-1, "100 60 15");
  const Labels tensor{{"process_id", "10"}, {"kind", "tensor"}};
  CHECK(eventually(
      [&] { return seconds_in(daemon->scrape(), "process_estimated_core", tensor) > 0.1; }));
  CHECK(lacks_series("process_estimated_core_seconds_total", {{"process_id", "11"}}));
}

TEST_CASE_METHOD(MigMachine, "mig: top and the JSON show instances with their holders and shares") {
  hold(10, 2, 2048);
  work_in(2, "80 40 10");
  write_file(folder / "jobs/0.9", "77\n");
  write_file(folder / "jobs/1", "78\n");
  use_nvidia(0, 1ms, 1ms, 1h, stand_in::NvmlModel::sm, 1);
  start({"--collector.allocations.job-directory=" + (folder / "jobs").native()});
  std::string table;
  eventually([&] {
    table = command({"top"}).out;
    return table.find("job 77") != std::string::npos && table.find("job 78") != std::string::npos &&
           table.find("tensor") != std::string::npos;
  });
  CHECK_THAT(table, has("index 0") && has("cuda gi2") && has("tensor units ~") &&
                        has("device memory gi2: 2.0GiB of 40.0GiB") &&
                        has("10 train: 2.0GiB, peak 2.0GiB") && has("allocated gi9 to job 77: 1") &&
                        has("uses 0.0%"));

  // The other GPU's work has no owner, and so may be that job's.
  CHECK(std::regex_search(table, std::regex{"allocated to job 78: [0-9.]+%\n"}));

  const auto device = nlohmann::json::parse(Client{daemon->address}.get("/-/activity").body).at(0);
  CHECK(device["uuid"] == "GPU-5fd4f087-86f3-7a43-b711-4771313afc50");
  CHECK(device["memory"][0]["parts"][0]["bytes"] == 2048 * kMebibyte);
  CHECK(device["engines"][0]["partition"] == "gi2");
  CHECK(device["allocations"][0]["workload"] == "job 77");
}

}  // namespace accelstat::test
