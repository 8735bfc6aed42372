// Busy time with no opt-in: from KFD.

#include <cmath>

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

}  // namespace accelstat::test
