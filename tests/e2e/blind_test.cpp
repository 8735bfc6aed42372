// Devices whose drivers tell little: what the daemon counts, and what it says of the rest.

#include "tests/e2e/gpu_machine.hpp"

namespace accelstat::test {
namespace {

/// Beside the Intel GPU, a device of another driver.
struct OtherDevice : GpuMachine {
  void plug(const std::string& driver) {
    other.driver = driver;
    machine.files().plug(other);
  }

  [[nodiscard]] static Outcome doctor(const Daemon& daemon) {
    return control(daemon, {"doctor", "--path.sysfs=/nonexistent"});
  }

  simulated::Machine::Gpu other{.address = "0000:00:0b.0", .card = 1};
};

}  // namespace

TEST_CASE_METHOD(OtherDevice,
                 "blind: Intel's NPU gives its busy time and says that it names nobody") {
  machine.files().set_attribute(other, "npu_busy_time_us", "9000000");
  plug("intel_vpu");
  machine.files().spawn(100, "infer");
  machine.files().open(100, 5, "/dev/dri/renderD129", "pos:\t0\nflags:\t02100002\n");
  const Daemon daemon{flags(), launch};
  REQUIRE(becomes(daemon, "fdinfo", "unsupported", other.address));
  REQUIRE(becomes(daemon, "npu", "running", other.address));

  const std::string busy = "accelstat_process_busy_seconds_total";
  const Labels nobody{{"device", other.address}, {"engine", "npu"}, {"process_id", "unattributed"}};
  machine.files().set_attribute(other, "npu_busy_time_us", "9250000");
  CHECK(daemon.reaches(0.25, busy, nobody));
  machine.files().set_attribute(other, "npu_busy_time_us", "18446744073709551");
  CHECK(daemon.reaches(1, "accelstat_collector_losses_total", {{"collector", "npu"}}));
  CHECK(daemon.scrape().sum(busy, nobody) == 0.25);

  const Outcome report = doctor(daemon);
  CHECK(report.status == 0);
  CHECK_THAT(report.out, has("measures    npu: busy_seconds") && has("unsupported fdinfo") &&
                             !has("--collector.jobs"));
}

TEST_CASE_METHOD(OtherDevice, "blind: the log and status and doctor say why nothing is measured") {
  plug("habanalabs");
  machine.files().spawn(100, "train");
  machine.files().open(100, 5, "/dev/dri/renderD129", "pos:\t0\n");
  const Daemon daemon{flags(), launch};
  REQUIRE(becomes(daemon, "fdinfo", "unsupported", other.address));
  const std::string why = "habanalabs gives no busy times";
  CHECK(eventually([&] { return daemon.process.err().find(why) != std::string::npos; }));
  CHECK_THAT(control(daemon, {"status"}).out, has(why));
  const Outcome report = doctor(daemon);
  CHECK(report.status == 1);
  CHECK_THAT(report.out, has(why) && !has("--collector.jobs"));
}

TEST_CASE_METHOD(OtherDevice,
                 "blind: a virtual machine's display promises no work and is no fault") {
  plug("virtio_gpu");
  const Daemon daemon{flags(), launch};
  REQUIRE(becomes(daemon, "fdinfo", "unsupported", other.address));
  const Outcome report = doctor(daemon);
  CHECK(report.status == 0);
  CHECK_THAT(report.out, !has("--collector.jobs"));
}

TEST_CASE("blind: oa leaves an Ice Lake GPU whole unless it may halve it") {
  const GpuMachine gpu{"i915", GENERATE(0x8a52U, 0x4571U, 0x4e71U)};
  {
    const Daemon daemon{gpu.flags({"--collector.oa"}), gpu.launch};
    REQUIRE(GpuMachine::becomes(daemon, "oa", "unsupported"));
    CHECK(GpuMachine::descriptors(daemon, "oa-unit") == 0);
    CHECK_THAT(GpuMachine::control(daemon, {"status"}).out, has("--collector.oa.allow-halving"));
  }
  const Daemon daemon{gpu.flags({"--collector.oa", "--collector.oa.allow-halving"}), gpu.launch};
  CHECK(GpuMachine::becomes(daemon, "oa", "running"));
  CHECK(GpuMachine::descriptors(daemon, "oa-unit") == 1);
}

}  // namespace accelstat::test
