#include <csignal>

#include "tests/e2e/gpu_machine.hpp"

namespace accelstat::test {

TEST_CASE_METHOD(GpuMachine,
                 "presence: a GPU that has gone is missed until it returns or is stopped") {
  const std::string present = "accelstat_device_present";
  const fs::path config = folder / "accelstat.yaml";
  write_file(config, "");
  const Daemon daemon{flags({"--series.linger=0", "--config.file=" + config.native()}), launch};

  REQUIRE(daemon.reaches(1, present));

  machine.unplug();
  CHECK(daemon.lacks("accelstat_device_info"));
  CHECK(daemon.reaches(0, present, {{"device", "0000:00:02.0"}}));
  CHECK_THAT(control(daemon, {"top"}).out, has("fault: the device has gone"));
  const Outcome report = control(daemon, {"doctor", "--path.sysfs=/nonexistent"});
  CHECK(report.status == 1);
  CHECK_THAT(report.out, has("$ accelstat stop \"0000:00:02.0\""));

  SECTION("it is stopped") {
    CHECK(control(daemon, {"stop", "00:02.0"}).status == 0);
    CHECK(daemon.lacks(present));
  }
  SECTION("it returns, and a reload that switches it off is no loss") {
    machine.plug(1);
    CHECK(daemon.reaches(1, present));
    simulated::put_file(config, "collector: {fdinfo: {enabled: false}, jobs: {enabled: false}}");
    daemon.process.signal(SIGHUP);
    CHECK(daemon.lacks(present));
  }
}

}  // namespace accelstat::test
