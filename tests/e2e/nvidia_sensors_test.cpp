// Energy and vitals of NVIDIA's GPUs, through the stand-in for NVML.

#include "tests/e2e/mig_machine.hpp"

namespace accelstat::test {
namespace {

struct SensorMachine : MigMachine {
  static inline const std::string counted = "accelstat_device_energy_joules_total";
  static inline const std::string estimate = "accelstat_device_estimated_energy_joules_total";
  static inline const std::string faults = "accelstat_device_faults_total";
  static inline const Labels whole{{"device", whole_gpu}};

  /// Sets the whole GPU's counter, and waits until that has been read.
  void count_to(std::uint64_t joules) const {
    put("millijoules-1", std::to_string(joules * 1000));
    for (int polls = 0; polls < 2; ++polls) {
      const auto last = [&] {
        return daemon->scrape().sum("accelstat_collector_last_success_timestamp_seconds", whole);
      };
      REQUIRE(eventually([&, seen = last()] { return last() != seen; }));
    }
  }
};

}  // namespace

TEST_CASE_METHOD(SensorMachine, "nvidia energy: a reset or a 0 or a jump gives no spike") {
  put("millijoules-1", "5000000000");
  start();
  for (const std::uint64_t joules :
       {5'000'000, 5'000'030, 0, 5'000'050, 10, 17, 900'000'000, 900'000'003})
    count_to(joules);
  CHECK(daemon->reaches(60, counted, whole));
  CHECK(daemon->reaches(60, estimate, whole));
  CHECK(daemon->scrape().sum(losses, {{"device", whole_gpu}, {"reason", "implausible"}}) == 1);
}

TEST_CASE_METHOD(SensorMachine,
                 "nvidia energy: it goes to those who use the GPU or its instances") {
  hold(10, 2, 64);
  hold(12, 9, 64);
  put("gpm", "0 2 50 10 0\n0 9 50 10 0\n");
  use_nvidia(12, 1s, 1s, 1h, stand_in::NvmlModel::sm, 1);
  start({"--poll.interval=200ms"});
  const auto joules = [](const Scrape& page, const std::string& device, const char* unit) {
    return page.sum("accelstat_workload_estimated_energy_joules_total",
                    {{"device", device}, {"unit", unit}});
  };
  REQUIRE(eventually([&] {
    const Scrape page = daemon->scrape();
    return joules(page, whole_gpu, "serve.service") > 100 &&
           joules(page, gpu, "serve.service") > 50;
  }));
  const Scrape page = daemon->scrape();
  // Its instance has three times the multiprocessors.
  CHECK(std::abs((joules(page, gpu, "train.service") / joules(page, gpu, "serve.service")) - 3) <
        0.6);
  CHECK(is_near(page.sum("accelstat_workload_estimated_energy_joules_total"), page.sum(estimate)));
  CHECK(is_near(page.sum("accelstat_process_estimated_energy_joules_total"), page.sum(estimate)));
  eventually([&] { return command({"top"}).out.find("serve.service: ~") != std::string::npos; });
  CHECK_THAT(command({"top"}).out, has(" W   41 °C   1410 MHz") && has("serve.service: ~"));
}

TEST_CASE_METHOD(SensorMachine, "nvidia energy: a GPU with no counter has only the estimate") {
  refuse("energy", 3);
  start();
  REQUIRE(shows(estimate, whole));
  refuse("energy", 0);
  count_to(100);
  count_to(200);
  CHECK(daemon->scrape().count(counted) == 0);
  CHECK(daemon->scrape().sum("accelstat_collector_errors_total") == 0);
}

TEST_CASE_METHOD(SensorMachine, "nvidia vitals: totals count from the daemon's start") {
  put("field-3-1", "70");
  put("field-75-1", "9000000000");
  put("xids-1", "13\n");
  refuse("field-74", 3);
  start();
  REQUIRE(daemon->reaches(1410e6, "accelstat_device_clock_hertz", whole));
  CHECK(daemon->scrape().count(faults, whole) == 2);
  CHECK(daemon->scrape().sum(faults) == 0);
  put("field-3-1", "72");
  put("field-4-1", "1");
  put("field-75-1", "9500000000");
  put("degrees-1", "88");
  put("xids-1", "13\n79\n79\n");
  CHECK(daemon->reaches(2, faults, {{"kind", "ecc_corrected"}}));
  CHECK(daemon->reaches(1, faults, {{"kind", "ecc_uncorrected"}}));
  CHECK(daemon->reaches(2, faults, {{"kind", "xid"}, {"code", "79"}}));
  CHECK(daemon->reaches(0.5, "accelstat_device_throttled_seconds_total"));
  CHECK(daemon->reaches(88, "accelstat_device_temperature_celsius", whole));
  CHECK(daemon->scrape().count("accelstat_device_throttled_seconds_total", {{"reason", "power"}}) ==
        0);
  CHECK_THAT(command({"top"}).out, has("at the thermal limit since the daemon started: 0.5") &&
                                       has("fault: Xid errors since the daemon started: 2"));
  REQUIRE(command({"stop"}).status == 0);
  CHECK(lacks_series("device_temperature_celsius"));
}

TEST_CASE_METHOD(SensorMachine,
                 "nvidia vitals: the first Xid of a lost GPU shows 0 before it shows 1") {
  start({"--series.warmup=10s"});
  REQUIRE(shows("accelstat_device_clock_hertz", whole));
  put("xids-1", "79\n");
  refuse("mig", 15);
  std::map<Labels, double> first;
  REQUIRE(eventually([&] {
    first = daemon->scrape().select(faults, {{"code", "79"}});
    return !first.empty();
  }));
  CHECK(first.begin()->second == 0);
  CHECK(daemon->reaches(1, faults, {{"code", "79"}}));
}

TEST_CASE_METHOD(SensorMachine, "nvidia vitals: they and energy can be turned off") {
  start({"--no-collector.energy", "--no-collector.vitals"});
  count_to(5);
  const Scrape page = daemon->scrape();
  CHECK(page.count(counted) + page.count(estimate) + page.count(faults) +
            page.count("accelstat_device_clock_hertz") ==
        0);
}

}  // namespace accelstat::test
