// The readers of hwmon and gpu_metrics, on real machines' files.

#include <cmath>

#include "collectors/sensors/gpu_metrics.hpp"
#include "collectors/sensors/hwmon.hpp"
#include "common/base/text.hpp"
#include "tests/collectors/sensors/tables.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// What node_exporter reads from one hwmon folder.
Scrape scrape_node_exporter(const fs::path& hwmon) {
  const TempDir sysfs;
  fs::create_directories(sysfs / "class/hwmon");
  fs::create_directory_symlink(fs::absolute(hwmon), sysfs / "class/hwmon/hwmon0");
  Process exporter{{find_program("prometheus-node-exporter"), "--web.listen-address=127.0.0.1:0",
                    "--path.sysfs=" + sysfs.path().native(), "--collector.disable-defaults",
                    "--collector.hwmon", "--web.disable-exporter-metrics"}};
  return Scrape{Client{exporter.wait_for_log("address=")}.get("/metrics").body};
}

/// Returns how many values it has compared. Version 1.5 reads no clock.
int compare_with_node_exporter(const sensors::Hwmon& ours) {
  const Scrape theirs = scrape_node_exporter(ours.folder);
  int compared = 0;
  const auto compare = [&](const fs::path& file, const std::string& metric, double scale) {
    if (file.empty()) return;
    INFO(file);
    const std::string name = file.filename();
    const auto values =
        theirs.select("node_hwmon_" + metric, {{"sensor", name.substr(0, name.find('_'))}});
    REQUIRE(values.size() == 1);
    CHECK(std::llround(values.begin()->second * scale) == sensors::read_value(file).value());
    ++compared;
  };
  for (const auto& [label, file] : ours.temperatures) compare(file, "temp_celsius", 1e3);
  CHECK(ours.temperatures.size() == theirs.count("node_hwmon_temp_celsius"));
  compare(ours.power, "power_average_watt", 1e6);
  compare(ours.card_energy, "energy_joule_total", 1e6);
  compare(ours.package_energy, "energy_joule_total", 1e6);
  return compared;
}

}  // namespace

TEST_CASE("hwmon: eight real GPUs give the values that node_exporter reads") {
  const fs::path samples = reference_data("capabilities/sysfs");
  if (lacks(fs::exists(samples), kCapturesHint) ||
      lacks(!find_program("prometheus-node-exporter").empty(),
            "node_exporter; ./dev test fetches it"))
    return;
  int compared = 0;
  for (const auto& [card, driver] :
       std::map<std::string, std::string>{{"a380-i915/card1", "i915"},
                                          {"a380-xe/card0", "xe"},
                                          {"b580/card1", "xe"},
                                          {"b580-6.16/card1", "xe"},
                                          {"rx7800xt/card1", "amdgpu"},
                                          {"rx9070/card1", "amdgpu"},
                                          {"strixpoint/card1", "amdgpu"},
                                          {"vega56/card0", "amdgpu"}}) {
    host::Gpu gpu;
    gpu.folder = samples / card / "device";
    gpu.driver = driver;
    compared += compare_with_node_exporter(sensors::find_hwmon(gpu).value());
  }
  CHECK(compared == 41);
}

TEST_CASE("gpu_metrics: no real table of an old or an integrated GPU gives energy") {
  const fs::path samples = reference_data("capabilities/gpu_metrics");
  if (lacks(fs::exists(samples), kCapturesHint)) return;
  const auto read = [&](const std::string& name) {
    return sensors::parse_gpu_metrics(contents(samples / (name + ".bin"))).value();
  };
  for (const char* name : {"mangohud-dgpu", "rx6900xt", "rx7600s", "rx7800xt", "rx9070"})
    CHECK(read(name) == sensors::GpuMetrics{});
  for (const char* name : {"mangohud-apu", "phoenix", "strixpoint"})
    CHECK(read(name) == sensors::GpuMetrics{.is_integrated = true});
}

TEST_CASE("gpu_metrics: each later version gives its own figures and a cut one no others") {
  for (std::uint8_t revision = 4; revision <= 9; ++revision) {
    const std::string table = gpu_metrics_table(revision, {70'000'000'000, 5008, 4342, 17});
    sensors::GpuMetrics expected{false, 70'000'000'000'000'000};
    if (revision >= 6) expected = {false, expected.microjoules, 5008, 4342, 17};
    CHECK(sensors::parse_gpu_metrics(table).value() == expected);
    for (std::size_t size = 0; size < 100; ++size) {
      const auto cut =
          sensors::parse_gpu_metrics(table.substr(0, size)).value_or(sensors::GpuMetrics{});
      CHECK((!cut.microjoules || cut.microjoules == expected.microjoules));
    }
  }
  CHECK(sensors::parse_gpu_metrics(std::string{"\4\0\1\12", 4}).error().reason ==
        Reason::unsupported);
}

}  // namespace accelstat::test
