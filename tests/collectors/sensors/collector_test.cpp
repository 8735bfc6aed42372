// Energy and vitals of AMD's and Intel's GPUs, through a whole device.

#include "collectors/sensors/collector.hpp"

#include <cmath>

#include "collectors/simulated/machine.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/export/activity/details.hpp"
#include "tests/collectors/sensors/tables.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/scripted.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// A GPU that pids 10 and 20, each of a unit of its own, use as the test says.
struct Metered : SteppedSupervisor {
  void start(const std::string& driver, const std::map<std::string, std::string>& files) {
    plugged.driver = driver;
    machine.plug(plugged);
    machine.spawn(10, "train", "/system.slice/train.service");
    machine.spawn(20, "serve", "/system.slice/serve.service");
    set("hwmon/hwmon3/name", driver);
    for (const auto& [name, value] : files) set(name, value);
    users.read = [this](Sink& sink) {
      const Meter meter =
          sink.usage({.engine = "gfx", .method = Method::exact, .rank = Rank::only}).value();
      for (const auto& [pid, time_used] : usage)
        meter.add_for(sink.processes().find(pid),
                      amount_of(Quantity::usage_seconds, time_used / 1ns));
      if (defers) sink.defer_usage(true);
      return Result<void>{};
    };
    const host::Gpu gpu = host::find_gpus(machine.host().sysfs).at(0);
    Offer offer = users.offer(plugged.address);
    offer.proc = machine.host().proc;
    device.assign({{offer, sensors::make_offer({gpu, sensors::find_hwmon(gpu).value()})},
                   1s,
                   {1000, Level::thread, 1h, 0s}});
    poll();
  }

  void set(const std::string& name, const std::string& value) const {
    simulated::put_file(host::find_gpus(machine.host().sysfs).at(0).folder / name, value);
  }

  void poll(int times = 1) {
    for (; times > 0; --times, time += 1s) device.poll();
    page = Scrape{device.snapshot()};
  }

  void count_to(std::uint64_t joules, const std::string& file = card) {
    set(file, std::to_string(joules * 1'000'000));
    poll();
  }

  [[nodiscard]] double total(const std::string& metric, const Labels& labels = {}) const {
    return page.sum("accelstat_device_" + metric, labels);
  }

  [[nodiscard]] double joules_of(const std::string& unit) const {
    return page.sum("accelstat_workload_estimated_energy_joules_total", {{"unit", unit}});
  }

  static inline const std::string card = "hwmon/hwmon3/energy1_input";
  static inline const std::string package = "hwmon/hwmon3/energy2_input";
  static inline const std::string power = "hwmon/hwmon3/power1_average";
  static inline const std::string heat = "hwmon/hwmon3/temp1_input";

  TempDir folder;
  simulated::Machine machine{folder.path()};
  simulated::Machine::Gpu plugged{"0000:03:00.0"};
  std::map<std::uint64_t, Duration> usage;
  bool defers = false;
  Script users;
  Device device{{plugged.address}, *this};
  Scrape page{""};
};

}  // namespace

TEST_CASE_METHOD(Metered, "energy: each poll's goes by that poll's usage and adds up exactly") {
  start("i915", {{card, "1000000000"}});
  usage = {{10, 600ms}, {20, 200ms}};
  count_to(1200);
  usage = {{20, 1ms}};
  count_to(1230);
  usage.clear();
  count_to(1240);
  CHECK(joules_of("train.service") == 150);
  CHECK(joules_of("serve.service") == 80);
  CHECK(joules_of("unattributed") == 10);

  usage = {{10, 1ms}, {20, 2ms}};
  for (std::uint64_t joules = 1241; joules <= 1300; ++joules) count_to(joules);
  CHECK(total("energy_joules_total") == 300);
  for (const std::string level : {"device", "workload", "process"})
    CHECK(std::llround(page.sum("accelstat_" + level + "_estimated_energy_joules_total") * 1e6) ==
          300'000'000);
}

TEST_CASE_METHOD(Metered, "energy: a 0 or a reset or a jump or a long gap gives no spike") {
  start("i915", {{card, "900000000000"}});
  for (const std::uint64_t joules : {900'010, 0, 900'030, 5, 12, 300'000, 300'003})
    count_to(joules);
  CHECK(total("energy_joules_total") == 40);
  CHECK(page.sum("accelstat_collector_losses_total") == 1);
  time += 30min;  // the register may have wrapped
  count_to(305'000);
  count_to(305'001);
  CHECK(total("estimated_energy_joules_total") == 41);
}

TEST_CASE_METHOD(Metered,
                 "energy: xe's is the package's until the card's has risen and never both") {
  start("xe", {{card, "0"}, {package, "50000000"}});
  count_to(60, package);
  CHECK(total("energy_joules_total") == 10);
  for (const std::uint64_t joules : {7000, 7020, 7040}) {
    set(package, std::to_string((joules - 6930) * 1'000'000));
    count_to(joules);
  }
  CHECK(total("energy_joules_total") == 10 + 10 + 20);
}

TEST_CASE_METHOD(Metered, "energy: a GPU that sleeps or could fall asleep is not read") {
  start("xe", {{card, "1000000"}, {heat, "40000"}, {"power/control", "auto"}});
  set(heat, "50000");
  poll(29);
  CHECK(total("temperature_celsius") == 40);
  poll();
  CHECK(total("temperature_celsius") == 50);

  set("power/runtime_status", "suspended");
  set(card, "a read would fail");
  poll(40);
  CHECK(page.count("accelstat_device_temperature_celsius") == 0);
  set("power/runtime_status", "active");
  set("power/runtime_suspended_time", "40000");
  usage = {{10, 1s}};
  count_to(900);
  count_to(905);
  CHECK(total("energy_joules_total") == 5);
  CHECK(page.sum("accelstat_collector_errors_total") == 0);
}

TEST_CASE_METHOD(Metered, "energy: an older AMD GPU's power gives only the estimate") {
  usage = {{10, 1s}};
  const std::string table = GENERATE(std::string{}, std::string{"\4\0\1\3", 4});
  start("amdgpu", {{power, "32000000"},
                   {"gpu_metrics", table},
                   {"hwmon/hwmon3/freq1_input", "2011000000"},
                   {heat, "-5000"},
                   {"hwmon/hwmon3/temp1_label", "edge"}});
  poll(10);
  CHECK(joules_of("train.service") == 320);
  CHECK(page.count("accelstat_device_energy_joules_total") == 0);
  CHECK(total("clock_hertz") == 2011e6);
  CHECK(total("temperature_celsius", {{"sensor", "edge"}}) == -5);
}

TEST_CASE_METHOD(Metered, "energy: a rest after a burst counts at the idle power") {
  usage = {{10, 1s}};
  start("amdgpu", {{power, "300000000"}, {"power/control", "auto"}});
  usage.clear();
  set(power, "15000000");
  poll(31);
  const DeviceSnapshot resting = device.snapshot();
  poll();
  CHECK(total("estimated_energy_joules_total") == 32 * 15);
  CHECK(activity::power_between(resting, device.snapshot(), 1).figures.at("watts").value == 15);
}

TEST_CASE_METHOD(Metered, "energy: it waits for usage that comes late but not for ever") {
  start("i915", {{card, "1000000000"}});
  defers = true;
  usage = {{20, 1s}};
  count_to(1100);
  CHECK(total("estimated_energy_joules_total") == 0);
  defers = false;
  usage = {{10, 3s}};
  count_to(1200);
  CHECK(joules_of("serve.service") == 50);
  defers = true;
  count_to(1300);
  poll(15);
  CHECK(joules_of("train.service") == 250);
}

TEST_CASE_METHOD(Metered, "energy: an MI300A has none") {
  plugged.pci_id = 0x74a0;
  start("amdgpu", {{"gpu_metrics", gpu_metrics_table(9, {1000})}});
  CHECK(page.count("accelstat_device_estimated_energy_joules_total") == 0);
}

TEST_CASE_METHOD(Metered, "energy: an integrated AMD GPU has none") {
  start("amdgpu",
        {{power, "9087000"}, {"gpu_metrics", std::string{"\4\0\3\0", 4}}, {heat, "38000"}});
  poll(3);
  CHECK(page.count("accelstat_device_estimated_energy_joules_total") == 0);
  CHECK(total("temperature_celsius") == 38);
}

TEST_CASE_METHOD(Metered, "vitals: an MI300 counts energy and is throttled only while it works") {
  const std::uint8_t revision = GENERATE(6, 9);
  TableFigures figures{1000, UINT32_MAX - 1500, 0, UINT32_MAX - 10};
  start("amdgpu", {{power, "1"}, {"gpu_metrics", gpu_metrics_table(revision, figures)}});
  for (int polls = 0; polls < 6; ++polls) {
    if (polls == 2) usage = {{10, 1s}};
    figures = {figures.joules + 700, figures.ticks + 1000, figures.at_power_limit + 500,
               figures.at_thermal_limit + 250};
    set("gpu_metrics", gpu_metrics_table(revision, figures));
    poll();
  }
  set("gpu_metrics", gpu_metrics_table(revision, {3, 5, 5, 5}));  // it was reset
  poll();
  CHECK(total("energy_joules_total") == 4200);
  CHECK(joules_of("train.service") == 2800);
  CHECK(total("throttled_seconds_total", {{"reason", "power"}}) == 2);
  CHECK(total("throttled_seconds_total", {{"reason", "thermal"}}) == 1);
}

TEST_CASE_METHOD(Metered, "vitals: AMD's ECC counts are read once a minute") {
  start("amdgpu", {{"ras/umc_err_count", "ue: 1\nce: 40\n"}});
  CHECK(page.count("accelstat_device_faults_total") == 2);
  set("ras/umc_err_count", "ue: 2\nce: 43\nde: 9\n");
  poll(59);
  CHECK(total("faults_total") == 0);
  poll();
  set("ras/umc_err_count", "Query currently inaccessible\n");
  poll(60);
  CHECK(total("faults_total", {{"kind", "ecc_uncorrected"}}) == 1);
  CHECK(total("faults_total", {{"kind", "ecc_corrected"}}) == 3);
}

}  // namespace accelstat::test
