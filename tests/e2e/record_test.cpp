#include <csignal>
#include <nlohmann/json.hpp>

#include "collectors/drm/oa/recording_writer.hpp"
#include "collectors/simulated/oa_recording.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "common/base/text.hpp"
#include "tests/e2e/probe_machine.hpp"
#include "tests/support/dpa_file.hpp"

namespace accelstat::test {
namespace {

/// By device and quantity, of the recorded streams. Their estimates take more than the raw input.
std::map<std::string, double> device_totals(const std::string& json) {
  std::map<std::string, double> totals;
  const auto document = nlohmann::json::parse(json);
  for (const auto& device : document.at("devices")) {
    if (device.at("device").get<std::string>().ends_with("(polled)")) continue;
    for (const auto& row : device.at("totals")) {
      for (const auto& [name, value] : row.items()) {
        if (value.is_number() && !name.starts_with("estimated"))
          totals[device.at("device").get<std::string>() + " " + name] = value;
      }
    }
  }
  return totals;
}

/// It may only repeat the warnings of the live run, such as those of a poll that came late.
std::map<std::string, double> replayed_totals(const fs::path& path,
                                              const std::string& live_warnings = "") {
  const Outcome outcome = run(accelstat({"replay", path, "--format=json"}));
  for (std::string_view rest = outcome.err; !rest.empty();)
    CHECK_THAT(live_warnings, has(std::string{take_until(rest, '\n')}));
  CHECK(outcome.status == 0);
  return device_totals(outcome.out);
}

Outcome read_with_igt(const fs::path& path) {
  return run({find_program("i915-perf-reader"), "-c", "GpuCoreClocks", path});
}

TEST_CASE("record: replay equals the live totals of the three simulated devices") {
  const std::string type = GENERATE("cumulative", "event-tracer");
  const TempDir folder;
  const Outcome live =
      run(accelstat({"record", "--demo", "--for=1500ms", "-o", fs::relative(folder / "out"),
                     "--format=json", "--collector.dpa.counter-type", type}));
  REQUIRE(live.status == 0);
  const auto totals = device_totals(live.out);
  for (const char* device : {"demo-amd-gpu", "demo-bluefield", "demo-intel-gpu"}) {
    CHECK(totals.at(std::string{device} + " cycles") > 0);
    CHECK(totals.at(std::string{device} + " instructions") > 0);
  }
  CHECK(replayed_totals(folder / "out", live.err) == totals);
  CHECK(replayed_totals(folder.path(), live.err) == totals);
  const Scrape replayed{run(accelstat({"replay", folder / "out", "--format=prometheus"})).out};
  CHECK(replayed.count("accelstat_device_info", {{"simulated", "true"}}) == 6);
  CHECK(contents(folder / "out/totals.json") == live.out);
  CHECK(std::distance(fs::directory_iterator{folder / "out"}, {}) == 6);

  // A folder of format 1 is the same without the polls.
  fs::remove(folder / "out/polls.jsonl");
  auto manifest = nlohmann::json::parse(contents(folder / "out/accelstat-recording.json"));
  manifest["format"] = 1;
  write_file(folder / "out/accelstat-recording.json", manifest.dump());
  auto of_streams = totals;
  std::erase_if(of_streams, [](const auto& total) { return !total.first.starts_with("demo-"); });
  CHECK(replayed_totals(folder / "out") == of_streams);

  write_file(folder / "out/demo-bluefield/counters.dpa", "damaged");
  write_file(folder / "out/demo-intel-gpu/stream.record", "");
  const Outcome damaged = run(accelstat({"replay", folder / "out"}));
  CHECK(damaged.status == 1);
  CHECK_THAT(damaged.err, has("counters.dpa") && has("stream.record"));
}

TEST_CASE("record: IGT's reader opens what is saved from i915") {
  if (lacks(!find_program("i915-perf-reader").empty(), "intel-gpu-tools")) return;
  const std::uint32_t pci_id = GENERATE(0x0416U, 0x1912U, 0x9a49U, 0x56a5U);
  GpuMachine gpu{"i915", pci_id};
  const fs::path file = gpu.folder / "out/0000:00:02.0/stream.record";
  Process recorder{accelstat(gpu.flags({"record", "-o", gpu.folder / "out", "--format=json",
                                        "--no-collector.dpa"})),
                   gpu.launch};
  REQUIRE(eventually([&] { return fs::exists(file); }));
  gpu.machine.spawn(100, "game", "/");
  const auto job = gpu.machine.submit({100, 100, 50'000'000}, Clock::now());
  std::this_thread::sleep_for(50ms);
  gpu.machine.complete(job, Clock::now());
  std::this_thread::sleep_for(200ms);
  recorder.signal(SIGINT);
  REQUIRE(recorder.wait() == 0);

  CHECK(device_totals(recorder.out()).at("0000:00:02.0 cycles") > 0);
  CHECK(replayed_totals(gpu.folder / "out") == device_totals(recorder.out()));
  const Outcome igt = read_with_igt(file);
  INFO(igt.err);
  CHECK(igt.status == 0);
  CHECK_THAT(igt.out, has("ComputeBasic") && has("Reports: "));
}

TEST_CASE("record: IGT's reader opens a recording whose timer wraps") {
  if (lacks(!find_program("i915-perf-reader").empty(), "intel-gpu-tools")) return;
  const std::uint32_t pci_id = GENERATE(0x9a49U, 0x56a5U);
  const auto made = simulated::generate_oa_recording({.pci_id = pci_id, .first_tick = 0xFF000000});
  oa::Chip chip = oa::make_chip(pci_id, 0, 19'200'000).value();
  oa::add_topology(chip, {{0x2f}, 79});
  oa::RecordingWriter writer{{oa::built_in_set(chip.platform), chip, {}}};
  std::size_t count = 0;
  const auto add = [&](oa::RecordType type, Bytes report) {
    writer.add(type, report);
    if (++count % 50 == 0) writer.correlate(Time{100s * count}, load<std::uint32_t>(&report[4]));
    return Result<void>{};
  };
  REQUIRE(oa::RecordSplitter{}.feed(made.reports, add));
  const TempDir folder;
  write_file(folder / "wrap.record", writer.take());
  const Outcome igt = read_with_igt(folder / "wrap.record");
  INFO(igt.err);
  CHECK(igt.status == 0);
  CHECK_THAT(igt.out, has("Reports: 200"));
  const oa::Topology topology =
      oa::parse_i915_topology(oa::i915_topology_of(chip.topology)).value();
  CHECK((topology.subslices == chip.topology.subslices && topology.eus == 79));
}

TEST_CASE_METHOD(ProbeMachine, "record: it takes traces from the ROCm probe") {
  write_file(folder / "1.att", simulated::generate_trace({9, 40, 100, 1}).bytes);
  Process recorder{accelstat({"record", "-o", folder / "out", "--format=json", "--no-collector.dpa",
                              "--no-collector.cuda", "--no-collector.fdinfo",
                              "--poll.interval=20ms", "--collector.sqtt.sample-interval=10ms",
                              "--path.sysfs", files.host().sysfs, "--path.rootfs", files.root(),
                              "--probe.socket", socket, "--runtime.directory", folder / "run"})};
  const Process program =
      workload(rocm, "until {0}/never worker 0 1", {"ACCELSTAT_PROBE_TRACES=1"});
  REQUIRE(eventually([&] { return fs::exists(folder / "out" / rocm.first_gpu); }));
  recorder.signal(SIGTERM);
  REQUIRE(recorder.wait() == 0);
  const auto live = device_totals(recorder.out());
  const auto replayed = replayed_totals(folder / "out");
  for (const char* quantity :
       {" cycles", " instructions", " sampled_waves", " waves", " wave_cycles"}) {
    CHECK(live.at(rocm.first_gpu + quantity) > 0);
    CHECK(replayed.at(rocm.first_gpu + quantity) == live.at(rocm.first_gpu + quantity));
  }
}

TEST_CASE("record: version 1 of the DPA's file") {
  using dpa_file::poll;
  const std::string whole = dpa_file::beginning() + poll(5) +
                            dpa_file::record(99, "of a later version") + poll(8) + poll(12);
  const TempDir folder;
  const auto replay = [&](const std::string& bytes) {
    write_file(folder / "card.dpa", bytes);
    return run(accelstat({"replay", folder / "card.dpa", "--format=prometheus"}));
  };
  const Scrape page{replay(whole).out};
  CHECK(page.sum("accelstat_thread_cycles_total",
                 {{"process_name", "filter"}, {"thread_name", "rx"}}) == 700);
  CHECK(page.sum("accelstat_device_busy_seconds_total") == 14e-6);

  std::string huge = whole;
  for (int count = 0; count < 3; ++count) huge += poll(0) + poll(100'000'000'000'000'000);
  replay(huge);
  CHECK_THAT(run(accelstat({"replay", folder / "card.dpa"})).out, has(" 30000000000000000700 "));
  CHECK_THAT(run(accelstat({"replay", folder / "card.dpa", "--format=json"})).out, has("3e+19"));

  const Outcome cut = replay(whole.substr(0, whole.size() - 3));
  CHECK(cut.status == 1);
  CHECK_THAT(cut.err, has("record at byte 346: is cut off"));
  CHECK(Scrape{cut.out}.sum("accelstat_device_cycles_total") == 300);
  CHECK_THAT(replay(whole + dpa_file::record(4, bytes_of(4U, 1U << 30U, 0U, 0U))).err,
             has("does not fit its type"));
  CHECK_THAT(replay(std::string{whole}.replace(8, 1, "\2")).err,
             has("version 2") && has("upgrade"));
}

TEST_CASE("record: what it cannot do it says and it harms no file") {
  const TempDir folder;
  write_file(folder / "used/notes", "mine");
  CHECK_THAT(run(accelstat({"record", "--demo", "-o", folder / "used"})).err,
             has("used: is not empty"));
  CHECK(run(accelstat({"record", "--demo"})).status == 2);
  const Outcome none = run(accelstat(
      {"record", "-o", folder / "new", "--no-collector.dpa", "--path.sysfs", folder / "nothing"}));
  CHECK(none.status == 1);
  CHECK_THAT(none.err, has("nothing was recorded"));
  CHECK(fs::is_empty(folder / "new"));
  write_file(folder / "lib/libdoca_common.so.2", "no library");
  CHECK_THAT(run(accelstat({"record", "-o", folder / "new", "--path.sysfs", folder / "nothing"}),
                 {{"LD_LIBRARY_PATH=" + (folder / "lib").native()}})
                 .err,
             has("DPA cards are left out: cannot load"));
  write_file(folder / "new/accelstat-recording.json", R"({"format": 3})");
  CHECK_THAT(run(accelstat({"replay", folder / "new"})).err, has("is of format 3; upgrade"));
}

}  // namespace
}  // namespace accelstat::test
