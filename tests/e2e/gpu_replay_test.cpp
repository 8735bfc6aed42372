#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "collectors/simulated/oa_recording.hpp"
#include "collectors/simulated/oa_unit.hpp"
#include "common/base/child_process.hpp"
#include "tests/support/igt.hpp"
#include "tests/support/mounts.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using Json = nlohmann::json;
using simulated::oa_record;

struct IgtRun {
  std::string context;
  std::map<std::string, double> counters{};
};

std::vector<IgtRun> read_with_igt(const fs::path& recording) {
  const Outcome igt = run({find_program("i915-perf-reader"), "-c", "all", recording});
  REQUIRE(igt.status == 0);
  std::vector<IgtRun> runs;
  std::istringstream lines{igt.out};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("hw_id=")) {
      runs.push_back({std::to_string(std::stoul(line.substr(6), nullptr, 16))});
    }
    if (line.starts_with("   ") && !runs.empty()) {
      runs.back().counters[line.substr(3, line.find(':') - 3)] =
          std::stod(line.substr(line.find(':') + 1));
    }
  }
  return runs;
}

Json replay_json(Words arguments) {
  arguments.insert(arguments.begin(), {"replay", "--format=json"});
  const Outcome replay = run(accelstat(arguments));
  INFO(replay.err);
  REQUIRE(replay.status == 0);
  return Json::parse(replay.out).at("devices").at(0);
}

/// IGT prints six decimals.
bool agree(double ours, double igts) { return std::abs(ours - igts) <= 1e-6; }

Scrape replay_page(Words arguments) {
  arguments.insert(arguments.begin(), {"replay", "--format=prometheus"});
  return Scrape{run(accelstat(arguments)).out};
}

}  // namespace

TEST_CASE(
    "oa replay: each run of eight platforms equals IGT's reader's and the totals the generator's") {
  if (lacks(!find_program("i915-perf-reader").empty(), "Debian's intel-gpu-tools")) return;
  const std::uint32_t pci_id =
      GENERATE(0x0416, 0x1616, 0x1912, 0x8a52, 0x9a49, 0x46a6, 0x56a5, 0x7d55);
  const std::string set = GENERATE("RenderBasic", "ComputeBasic");
  INFO(std::hex << pci_id << " " << set);
  const TempDir folder;
  // IGT takes a run as one subtraction, and Haswell is all one run.
  const auto recording =
      simulated::generate_oa_recording({pci_id, set, pci_id == 0x0416 ? 100U : 1000U});
  write_file(folder / "a.record", recording.bytes());
  const Json device = replay_json({folder / "a.record", "--runs"});
  const std::vector<IgtRun> runs = read_with_igt(folder / "a.record");

  REQUIRE(device.at("runs").size() == runs.size());
  REQUIRE(runs.size() > (pci_id == 0x0416 ? 0 : 100));
  // Under emulation IGT's reader runs, but its library does not load.
  const bool halves_time =
      Igt::is_installed() && pci_id == 0x7d55 ? Igt{pci_id}.halves_time() : pci_id == 0x56a5;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Json& ours = device["runs"][index];
    const bool is_idle =
        runs[index].context == "4294967295" || runs[index].context == std::to_string(0xffff << 7);
    REQUIRE(ours.value("process_id", "idle") == (is_idle ? "idle" : runs[index].context));
    REQUIRE(ours.at("counters").size() == (pci_id == 0x56a5 ? 4 : 9));
    for (const auto& [name, value] : ours["counters"].items()) {
      INFO("run " << index << " " << name);
      const bool is_halved = halves_time && name == "GpuTime";
      REQUIRE(agree(is_halved ? std::floor(value.get<double>() / 2) : value.get<double>(),
                    runs[index].counters.at(name)));
    }
  }

  std::map<std::uint32_t, std::uint64_t> busy;
  for (const Json& process : device.at("processes")) {
    CHECK_FALSE(process.contains("instructions"));
    busy[process["process_id"] == "unattributed"
             ? 0
             : std::stoul(process["process_id"].get<std::string>())] = process.at("cycles");
  }
  CHECK(busy == recording.busy_cycles);
  CHECK(device.at("id_space") == "device");
}

TEST_CASE("oa replay: every counter of Intel's basic sets equals IGT's reader's") {
  if (lacks(!find_program("i915-perf-reader").empty(), "Debian's intel-gpu-tools") ||
      lacks(fs::exists(reference_data("intel")), kCapturesHint)) {
    return;
  }
  const auto [pci_id, file] = GENERATE(
      table<std::uint32_t, std::string>({{0x1912, "sklgt2"}, {0x9a49, "tglgt2"}, {0x46a6, "adl"}}));
  const std::string set = GENERATE("RenderBasic", "ComputeBasic");
  const TempDir folder;
  write_file(folder / "a.record", simulated::generate_oa_recording({pci_id, set, 400}).bytes());
  const Json ours = replay_json({folder / "a.record", "--runs", "--collector.oa.metric-file",
                                 reference_data("intel/metric_xml/i915-oa-" + file + ".xml")})
                        .at("runs");
  const std::vector<IgtRun> runs = read_with_igt(folder / "a.record");
  REQUIRE(ours.size() == runs.size());
  for (std::size_t index = 0; index < runs.size(); ++index) {
    REQUIRE(runs[index].counters.size() >= 30);
    REQUIRE(ours[index].at("counters").size() == runs[index].counters.size());
    for (const auto& [name, value] : runs[index].counters) {
      INFO(file << " " << set << " run " << index << " " << name << " " << value << " "
                << ours[index]["counters"].at(name));
      REQUIRE(agree(ours[index]["counters"].at(name), value));
    }
  }
}

TEST_CASE("oa replay: long recordings and filters and periods") {
  const TempDir folder;
  // The timer passes 2^32, and the clocks do so many times.
  const auto recording =
      simulated::generate_oa_recording({.reports = 5000, .first_tick = 0xffff0000});
  write_file(folder / "long.record", recording.bytes());
  write_file(folder / "notes.dat", "not a recording");
  const Scrape all = replay_page({folder.path()});
  CHECK(all.sum("accelstat_process_cycles_total",
                {{"device", "long.record"}, {"process_id", "128"}}) ==
        recording.busy_cycles.at(128));
  CHECK(all.sum("accelstat_collector_errors_total") + all.sum("accelstat_collector_losses_total") ==
        0);

  const Scrape two = replay_page({folder.path(), "--context=0x80", "--context", "256"});
  CHECK(two.sum("accelstat_device_cycles_total") ==
        recording.busy_cycles.at(128) + recording.busy_cycles.at(256));
  CHECK_THAT(run(accelstat({"replay", folder.path(), "--context=7"})).err, has("no such context"));
  CHECK(run(accelstat({"replay", folder.path(), "--context=x"})).status == 2);
  CHECK(run(accelstat({"replay", folder.path(), "--collector.oa.metric-set=X"})).status == 2);

  const Json periods =
      replay_json({folder.path(), "--collector.oa.aggregation-period=10s"}).at("runs");
  double clocks = 0;
  for (const Json& period : periods) {
    clocks += period.at("counters").at("GpuCoreClocks").get<double>();
  }
  CHECK(periods.size() ==
        std::ceil(all.sum("accelstat_oa_counter", {{"counter", "GpuTime"}}) / 1e10));
  CHECK(clocks ==
        all.sum("accelstat_oa_counter",
                {{"counter", "GpuCoreClocks"}, {"set", "RenderBasic"}, {"units", "cycles"}}));
  CHECK_THAT(run(accelstat({"replay", folder.path(), "--runs"})).out,
             has("PROCESS  START_SECONDS") && has("RenderBasic  GpuBusy"));
}

TEST_CASE("oa replay: lost reports stay in the device's total and a lost buffer does not") {
  simulated::OaUnit unit{};
  unit.reset(oa::Generation::gen12);
  unit.context = 32;
  const auto after = [&](std::uint64_t busy) {
    unit.time += 1000;
    unit.run(50'000, busy);
    return unit.sample(simulated::OaUnit::Cause::timer);
  };
  std::string bytes = simulated::generate_oa_recording({}).heading + after(0);
  bytes += after(1) + oa_record(2);
  bytes += after(20) + oa_record(3);
  bytes += after(300);
  bytes += after(4000);
  const TempDir folder;
  write_file(folder / "lossy", bytes);
  const Scrape page = replay_page({folder / "lossy"});
  CHECK(page.sum("accelstat_process_cycles_total", {{"process_id", "32"}}) == 4001);
  CHECK(page.sum("accelstat_process_cycles_total", {{"process_id", "unattributed"}}) == 20);
  CHECK(page.sum("accelstat_collector_losses_total", {{"reason", "reports"}}) == 1);
  CHECK(page.sum("accelstat_collector_losses_total", {{"reason", "buffer"}}) == 1);
}

TEST_CASE("oa replay: a gap is found after its marker and counters that step back are dropped") {
  simulated::OaUnit unit{};
  unit.reset(oa::Generation::gen12);
  unit.context = 32;
  std::string bytes = simulated::generate_oa_recording({}).heading;
  const auto report = [&](std::int64_t ticks, std::int64_t busy) {
    unit.time += ticks;
    unit.run(ticks * 50, busy);
    bytes += unit.sample(simulated::OaUnit::Cause::timer);
  };
  bytes += oa_record(2);
  for (const std::int64_t busy : {0, 1, 20}) report(1000, busy);
  report(100'000, 300);
  report(1000, -5);
  report(1000, 4000);
  bytes += oa_record(3);
  report(96'000'000 - 104'000, 0);
  report(1000, 0);
  report(-2000, -5);
  const TempDir folder;
  write_file(folder / "lossy", bytes);
  const Scrape page = replay_page({folder / "lossy"});
  CHECK(page.sum("accelstat_process_cycles_total", {{"process_id", "32"}}) == 4021);
  CHECK(page.sum("accelstat_process_cycles_total", {{"process_id", "unattributed"}}) == 300);
  CHECK(page.sum("accelstat_collector_losses_total", {{"reason", "bad_interval"}}) == 2);
  CHECK(replay_json({folder / "lossy", "--runs"}).at("runs").back().at("start_seconds") == 5);
  CHECK_THAT(
      run(accelstat({"replay", folder / "lossy", "--collector.oa.metric-file=/none.xml"})).err,
      has("lossy: /none.xml: No such file"));
}

TEST_CASE("oa replay: a frequency of 0 in the heading is one that is not known") {
  const TempDir folder;
  write_file(folder / "m.xml",
             "<metrics><set symbol_name='RenderBasic' "
             "hw_config_guid='01234567-0123-0123-0123-0123456789ab'>"
             "<counter symbol_name='Least' equation='$GpuMinFrequency'/>"
             "<counter symbol_name='Most' equation='$GpuMaxFrequency'/></set></metrics>");
  std::string bytes = simulated::generate_oa_recording({}).bytes();
  bytes.replace(bytes.find(bytes_of(std::uint32_t{1'300'000'000})), 4, 4, '\0');
  write_file(folder / "a.record", bytes);
  const Json device =
      replay_json({folder / "a.record", "--runs", "--collector.oa.metric-file", folder / "m.xml"});
  CHECK(device.at("runs").at(0).at("counters") == Json{{"Least", 300'000'000}});
}

TEST_CASE("oa replay: a damaged recording is an error that names the place") {
  const TempDir folder;
  const auto good = simulated::generate_oa_recording({.reports = 10});
  const auto error = [&](const std::string& bytes) {
    write_file(folder / "bad.record", bytes);
    const Outcome replay = run(accelstat({"replay", folder / "bad.record"}));
    CHECK(replay.status == 1);
    return replay.err;
  };
  const auto changed = [&](std::size_t at, const std::string& bytes) {
    return good.bytes().replace(at, bytes.size(), bytes);
  };
  const std::size_t first = good.heading.size();
  CHECK_THAT(error(""), has("bad.record: holds no report"));
  CHECK_THAT(error(good.heading), has("holds no report"));
  CHECK_THAT(error(good.bytes().substr(0, first + 300)),
             has("record at byte " + std::to_string(first + 264) + ": is cut off"));
  CHECK_THAT(error(changed(first + 6, {0, 0})),
             has("record at byte " + std::to_string(first) + ": its size of 0"));
  CHECK_THAT(error(changed(first + 6, {16, 0})), has("a report of 8 bytes"));
  CHECK_THAT(error(good.heading.substr(0, 16) + good.reports),
             has("no record describes the device"));
  CHECK_THAT(error(good.bytes() + good.bytes()), has("second device"));
  CHECK_THAT(error(changed(8, {2})), has("record at byte 0: gives a version"));
  CHECK_THAT(error(changed(24, {0, 0, 0, 0})),
             has("record at byte 16: the OA timer cannot run at 0 Hz"));
  CHECK_THAT(error(changed(32, {0x66, 1})), has("PCI id 0x0166"));
  CHECK_THAT(error(changed(380, {0, 1})), has("record at byte 360: topology has masks"));
}

TEST_CASE("jobs replay: a real amdgpu trace") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint) ||
      lacks(!find_program("trace-cmd").empty(), "Debian's trace-cmd")) {
    return;
  }
  const fs::path trace = reference_data("tracing/amdgpu-4.11/trace.dat");
  const auto check = [](const Scrape& page, const Labels& render, const Labels& xorg) {
    CHECK(page.sum("accelstat_thread_executions_total", render) == 501);
    CHECK(page.sum("accelstat_thread_estimated_busy_seconds_total", render) == 1.084214850);
    CHECK(page.sum("accelstat_thread_executions_total", xorg) == 254);
    CHECK(page.sum("accelstat_thread_estimated_busy_seconds_total", xorg) == 0.076006548);
    CHECK(page.sum("accelstat_process_estimated_busy_seconds_total",
                   {{"engine", "copy"}, {"process_id", "unattributed"}}) == 0.000082814);
  };
  check(replay_page({trace}),
        {{"thread_id", "25155"},
         {"thread_name", "RenderThread"},
         {"process_id", "25118"},
         {"engine", "render"}},
        {{"thread_id", "1150"}, {"process_id", "1128"}, {"process_name", "Xorg"}});

  // As today's trace-cmd writes it, and with no saved_tgids.txt.
  keep_mounts_private();  // as root, trace-cmd mounts tracefs even to convert a file
  const TempDir folder;
  REQUIRE(run({find_program("trace-cmd"), "convert", "-i", trace, "-o", folder / "trace.dat",
               "--file-version", "7", "--compression", "zstd"})
              .status == 0);
  check(replay_page({folder.path()}), {{"thread_id", "25155"}, {"process_id", "unattributed"}},
        {{"thread_id", "1150"}, {"process_id", "unattributed"}});

  write_file(folder / "saved_tgids.txt",
             "\xEF\xBB\xBF"
             "1150 1128\r\n\r\n25155\r\n");
  CHECK_THAT(run(accelstat({"replay", folder.path()})).err, has("saved_tgids.txt:3: expected"));
}

TEST_CASE("jobs replay: a damaged trace is an error that names the place") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  const std::string good = contents(reference_data("tracing/amdgpu-4.11/trace.dat"));
  const TempDir folder;
  const auto replay = [&](const std::string& bytes) {
    write_file(folder / "bad.dat", bytes);
    return run(accelstat({"replay", folder / "bad.dat"}));
  };
  for (const std::size_t size : {0, 10, 3000, 20480, 2'000'000}) {
    const Outcome cut = replay(good.substr(0, size));
    CHECK(cut.status == 1);
    CHECK_THAT(cut.err,
               has("bad.dat: near byte") && has(fmt::format(" of {}: ", size)) && has("cut off"));
  }
  std::mt19937 random{1};
  for (int round = 0; round < 12; ++round) {
    std::string bytes = good;
    for (int change = 0; change < 30; ++change) {
      bytes[random() % (round % 2 == 0 ? 20480 : bytes.size())] = static_cast<char>(random());
    }
    const Outcome damaged = replay(bytes);
    CHECK((damaged.status == 0 ||
           (damaged.status == 1 && damaged.err.find("bad.dat: ") != std::string::npos)));
  }
}

TEST_CASE("apart: a child that hangs or dies is an error with its last place") {
  const bool hangs = GENERATE(true, false);
  const ChildProcess::Outcome outcome = ChildProcess::run(
      [&](ChildProcess::Child& child) -> Result<void> {
        child.set_place(42);
        if (hangs) std::this_thread::sleep_for(1min);
        std::_Exit(3);
      },
      1, [](Bytes) {}, hangs ? 5s : 30s);
  CHECK(outcome.place == 42);
  CHECK_THAT(outcome.result.error().message, has(hangs ? "hung" : "crashed"));
}

}  // namespace accelstat::test
