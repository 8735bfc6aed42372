// Memory on NVIDIA's GPUs, through the stand-in for NVML.

#include <regex>

#include "common/base/text.hpp"
#include "tests/e2e/mig_machine.hpp"

namespace accelstat::test {
namespace {

/// What `nvidia-smi -q` printed once, in MiB. An instance of -1 is the whole GPU.
struct SmiReport {
  struct Memory {
    int instance;
    std::map<std::string, std::uint64_t> figures{};  ///< total, reserved, used and free
    std::uint64_t multiprocessors = 0;
  };
  struct Holder {
    int instance;
    int pid;
    std::string lists{};
    std::uint64_t held = 0;
  };

  /// Takes the text's or the XML's keys, in lower case and with spaces.
  void add(const std::string& key, const std::string& value) {
    std::string_view rest = value;
    const auto number = parse_decimal(take_word(rest));
    if (key == "gpu instance id") instance = number ? static_cast<int>(*number) : -1;
    if (key == "multiprocessor count") multiprocessors = number.value();
    if (key.ends_with("fb memory usage")) {
      pools.push_back({std::exchange(instance, -1), {}, multiprocessors});
    } else if (!pools.empty() && pools.back().figures.size() < 4) {
      pools.back().figures[key] = number.value();
    }
    if (key == "process id") holders.push_back({instance, static_cast<int>(number.value())});
    if (key == "type" && !holders.empty()) holders.back().lists = value;
    if (key == "used gpu memory") holders.back().held = number.value();
  }

  std::vector<Memory> pools;
  std::vector<Holder> holders;
  int instance = -1;
  std::uint64_t multiprocessors = 0;
};

std::vector<SmiReport> reports_in(const std::string& capture) {
  std::vector<SmiReport> reports;
  bool is_inside = false;
  for (std::string_view rest = capture; !rest.empty();) {
    std::string_view line = trim(take_until(rest, '\n'));
    if (line.starts_with("# $ ") || line == "<nvidia_smi_log>") {
      is_inside = line == "# $ nvidia-smi -q" || line == "<nvidia_smi_log>";
      if (is_inside) reports.emplace_back();
    }
    if (!is_inside) continue;
    const bool is_xml = line.starts_with('<');
    std::string key = lower_case(trim(take_until(line, is_xml ? '>' : ':').substr(is_xml ? 1 : 0)));
    std::ranges::replace(key, '_', ' ');
    if (!key.starts_with('/')) reports.back().add(key, std::string{trim(take_until(line, '<'))});
  }
  return reports;
}

void feed(MigMachine& machine, const SmiReport& report) {
  std::string memory;
  std::string layout;
  int index = 0;
  for (const auto& [instance, figures, multiprocessors] : report.pools) {
    memory += fmt::format("0 {} {} {} {}\n", instance, figures.at("total") << 20,
                          figures.at("reserved") << 20, figures.at("free") << 20);
    if (instance >= 0)
      layout += fmt::format("{0} {1} MIG-{0} {2} 1 1 0 0\n", index++, instance, multiprocessors);
  }
  std::string holders;
  for (const auto& [instance, pid, lists, held] : report.holders) {
    machine.files.spawn(pid, "app");
    holders += fmt::format("0 {} {} {} {}\n", lists, pid, instance, held << 20);
  }
  machine.put("memory", memory);
  machine.put("holders", holders);
  machine.put("mig-0", layout);
  if (layout.empty()) fs::remove(machine.folder / "nvml/mig-0");
}

/// Returns how many figures it compared.
int compare(const Scrape& page, const SmiReport& report) {
  int compared = 0;
  const auto check = [&](const std::string& metric, Labels labels, int instance,
                         std::uint64_t printed) {
    labels["device"] = MigMachine::gpu;
    if (instance >= 0) labels["partition"] = fmt::format("gi{}", instance);
    const double ours = page.sum("accelstat_" + metric, labels) / MigMachine::kMebibyte;
    INFO(metric << " of instance " << instance << " is " << ours << ", for " << printed);
    CHECK(page.count("accelstat_" + metric, labels) > 0);
    CHECK((ours >= 0 && std::abs(ours - static_cast<double>(printed)) <= 2));
    ++compared;
  };
  for (const auto& [instance, figures, multiprocessors] : report.pools) {
    const bool is_sum = instance < 0 && report.pools.size() > 1;
    if (!is_sum) check("device_memory_capacity_bytes", {}, instance, figures.at("total"));
    check("device_memory_bytes", {}, instance, figures.at("used"));
  }
  for (const auto& [instance, pid, lists, held] : report.holders)
    check("process_memory_bytes", {{"process_id", std::to_string(pid)}}, instance, held);
  return compared;
}

}  // namespace

TEST_CASE("nvidia memory: every figure of six real GPUs is within 2 MiB of nvidia-smi's") {
  const fs::path captures = reference_data("capabilities/nvidia-smi");
  if (lacks(fs::exists(captures), kCapturesHint)) return;
  int compared = 0;
  for (const auto& file : fs::directory_iterator{captures}) {
    for (const SmiReport& report : reports_in(contents(file))) {
      INFO(file.path().filename());
      MigMachine machine;
      feed(machine, report);
      machine.start();
      REQUIRE(
          machine.shows("accelstat_device_memory_capacity_bytes", {{"device", MigMachine::gpu}}));
      compared += compare(machine.daemon->scrape(), report);
    }
  }
  CHECK(compared == 84);
}

TEST_CASE_METHOD(MigMachine,
                 "nvidia memory: an idle holder has its series and its peak outlives it") {
  hold(10, -1, 300, "CG");
  hold(11, -1, 200, "M");
  start();
  const Labels unit{{"unit", "train.service"}};
  CHECK(holds(500, "workload_memory_bytes", unit));
  CHECK(daemon->reaches(1, "accelstat_process_info", {{"process_id", "10"}, {"uid", "1000"}}));
  CHECK(daemon->reaches(1, "accelstat_device_info",
                        {{"index", "1"}, {"uuid", "GPU-5fd4f087-86f3-7a43-b711-4771313afc51"}}));
  kill(10);
  CHECK(lacks_series("process_memory_bytes", {{"process_id", "10"}}));
  hold(11, -1, 200, "M");
  CHECK(holds(400, "workload_memory_bytes", unit));
  CHECK(holds(300, "process_memory_peak_bytes", {{"process_id", "10"}, {"process_name", "train"}}));
  CHECK(holds(500, "workload_memory_peak_bytes", unit));
}

TEST_CASE_METHOD(MigMachine, "nvidia memory: a list that is longer than the first guess is whole") {
  for (int pid = 100; pid < 300; ++pid) {
    files.spawn(pid, "worker");
    hold(pid, -1, 1);
  }
  start();
  CHECK(holds(200, "process_memory_bytes", {}));
}

TEST_CASE_METHOD(MigMachine, "nvidia memory: what NVML cannot give is absent and doctor says why") {
  fs::remove(folder / "nvml/mig-0");
  hold(10, -1, 300);
  SECTION("a GB10 has no memory of its own") {
    refuse("memory", 3);
    start();
    CHECK(holds(300, "process_memory_bytes", {}));
    CHECK(lacks_series("device_memory_bytes"));
    CHECK(daemon->scrape().sum("accelstat_collector_errors_total") == 0);
  }
  SECTION("a process has all ones") {
    append_file(folder / "nvml/holders", fmt::format("1 C 11 -1 {}\n", UINT64_MAX));
    start();
    CHECK(holds(300, "process_memory_bytes", {}));
  }
  SECTION("a list fails") {
    start();
    REQUIRE(holds(300, "process_memory_bytes", {}));
    refuse("lists", 999);
    CHECK(lacks_series("process_memory_bytes"));
    CHECK(holds(300, "device_memory_bytes", {}));
    CHECK(shows("accelstat_collector_errors_total", {{"reason", "failed"}}));
  }
  SECTION("an old driver lacks the calls") {
    library_path = "LD_LIBRARY_PATH=" + gpu_stand_in("old-driver").native();
    start();
    use_nvidia(10, 1ms, 1ms);
    CHECK(shows("accelstat_process_usage_seconds_total"));
    CHECK(lacks_series("process_memory_bytes"));
  }
  CHECK(daemon->reaches(2, "accelstat_collector_up"));
  const Outcome report = command({"doctor"});
  CHECK(report.status == 0);
  CHECK(std::regex_search(report.out, std::regex{"lacks +cuda: .*'s memory: "}));
}

TEST_CASE_METHOD(MigMachine, "nvidia memory: a sleeping GPU keeps its figures and is not asked") {
  hold(10, -1, 300);
  hold(11, -1, 1);
  start();
  REQUIRE(holds(301, "process_memory_bytes", {}));
  simulated::put_file(
      files.host().sysfs / "bus/pci/drivers/nvidia" / whole_gpu / "power/runtime_status",
      "suspended\n");
  REQUIRE(command({"start"}).status == 0);  // returns after a poll
  hold(10, -1, 50);
  kill(11);
  CHECK(holds(300, "process_memory_bytes", {}));
  CHECK(holds(301, "device_memory_bytes", {}));
  REQUIRE(command({"stop"}).status == 0);
  CHECK(daemon->scrape().count("accelstat_process_memory_bytes") == 0);
}

TEST_CASE_METHOD(MigMachine, "nvidia memory: it can be switched off and MIG still names owners") {
  hold(10, 2, 300);
  work_in(2, "50 50 50");
  start({"--no-collector.memory"});
  REQUIRE(shows("accelstat_process_usage_seconds_total", {{"process_id", "10"}}));
  for (const char* metric :
       {"device_memory_bytes", "process_memory_bytes", "workload_held_seconds_total"})
    CHECK(lacks_series(metric));
}

}  // namespace accelstat::test
