#include <fcntl.h>
#include <sys/file.h>

#include <csignal>

#include "tests/e2e/gpu_machine.hpp"

namespace accelstat::test {
namespace {

using simulated::IntelCard;

constexpr std::uint64_t kMillisecond = 1'000'000;  // in cycles
const std::string cycles = "accelstat_device_cycles_total";

struct Intel : GpuMachine {
  explicit Intel(const std::pair<std::string, std::uint32_t>& model)
      : GpuMachine(model.first, model.second) {}

  /// A job, and then quiet for longer than any doubt about the time.
  void run_job(std::uint64_t pid, std::uint64_t tid, std::uint64_t milliseconds) {
    const auto job = machine.submit({pid, tid, milliseconds * kMillisecond}, Clock::now());
    finish({job});
  }

  void finish(const std::vector<simulated::IntelMachine::Job>& jobs) {
    REQUIRE(eventually(
        [&] { return with_card([](IntelCard& card) { return card.cycles_to_do == 0; }); }));
    for (const auto& job : jobs) machine.complete(job, Clock::now());
    std::this_thread::sleep_for(60ms);
  }

  /// Until all three collectors run, and what ran before them would have ended.
  static void settle(const Daemon& daemon) {
    REQUIRE(daemon.reaches(3, "accelstat_collector_up"));
    std::this_thread::sleep_for(150ms);
  }

  auto configs() {
    return with_card([](IntelCard& card) {
      return std::ranges::count_if(card.configs, [](const auto& each) { return each.id != 0; });
    });
  }

  /// As another profiler would.
  Descriptor take_oa_unit() {
    Descriptor unit{::open(machine.kernel().unit_file().c_str(), O_RDONLY | O_CLOEXEC)};
    return ::flock(unit.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(unit) : Descriptor{};
  }
};

using Model = std::pair<std::string, std::uint32_t>;
const Model tiger_lake{"i915", 0x9a49};
const Model lunar_lake{"xe", 0x64a0};

}  // namespace

TEST_CASE("intel: loads of 1:2:7 come out 1:2:7 in all three collectors (fault 7)") {
  const Model model = GENERATE(tiger_lake, lunar_lake);
  Intel gpu{model};
  gpu.machine.spawn(100, "one");
  gpu.run_job(100, 100, 5);  // before the daemon
  const Daemon daemon{gpu.flags({"--collector.oa"}), gpu.launch};
  Intel::settle(daemon);
  gpu.machine.spawn(200, "two");
  gpu.machine.spawn(700, "seven");
  for (const std::uint64_t pid : {100, 200, 700}) {
    gpu.machine.files().spawn_thread(pid, pid + 1, "worker");
  }
  if (model == lunar_lake) {
    REQUIRE(daemon.reaches(19.2e6, "accelstat_timer_frequency_hertz", {{"collector", "fdinfo"}}));
  }

  for (const std::uint64_t pid : {100, 200, 700}) {
    for (std::uint64_t job = 0; job < pid / 100; ++job) gpu.run_job(pid, pid + 1, 10);
  }
  for (const char* quantity : {"cycles", "estimated_cycles"}) {
    REQUIRE(daemon.reaches(1e8, fmt::format("accelstat_process_{}_total", quantity)));
  }
  REQUIRE(daemon.reaches(0.07, "accelstat_process_busy_seconds_total", {{"process_id", "700"}}));
  const Scrape page = daemon.scrape();
  for (const int part : {1, 2, 7}) {
    const Labels process{{"process_id", std::to_string(part * 100)},
                         {"engine", "render"},
                         {"device", "0000:00:02.0"}};
    const Labels thread{{"thread_id", std::to_string((part * 100) + 1)}, {"thread_name", "worker"}};
    INFO("its process has "
         << page.sum("accelstat_process_cycles_total", {{"process_id", std::to_string(part * 100)}})
         << " cycles, and "
         << page.sum("accelstat_oa_unattributed_cycles_total", {{"reason", "lost"}}) << " of "
         << page.sum("accelstat_oa_unattributed_cycles_total") << " unattributed were lost");
    CHECK(page.sum("accelstat_thread_executions_total", thread) == part);
    CHECK(page.sum("accelstat_process_busy_seconds_total", process) == part / 100.0);
    CHECK(page.sum("accelstat_thread_cycles_total", thread) == part * 1e7);
    CHECK(page.sum("accelstat_thread_instructions_total", thread) ==
          (model == lunar_lake ? part * 3e7 : 0));
  }
  CHECK(page.sum(cycles) == 1e8);
  CHECK(page.count("accelstat_device_instructions_total") == (model == lunar_lake ? 1 : 0));
  CHECK(page.count("accelstat_device_estimated_busy_seconds_total") == 0);
  CHECK(page.sum("accelstat_collector_losses_total") +
            page.sum("accelstat_collector_errors_total") ==
        0);
}

TEST_CASE("intel: a shared GPU has unattributed cycles and estimates of 1:2:7") {
  const Model model = GENERATE(tiger_lake, lunar_lake);
  Intel gpu{model};
  gpu.machine.files().set_attribute(gpu.machine.gpu(), "power/control", "auto");
  const Daemon daemon{gpu.flags({"--collector.oa", "--poll.interval=1h"}), gpu.launch};
  Intel::settle(daemon);
  std::vector<simulated::IntelMachine::Job> jobs;
  for (const std::uint64_t part : {1, 2, 7}) gpu.machine.spawn(part * 100, "app");
  const Time now = Clock::now();
  for (const std::uint64_t part : {1, 2, 7}) {
    jobs.push_back(gpu.machine.submit({part * 100, part * 100, part * 10 * kMillisecond}, now));
  }
  gpu.finish(jobs);
  std::this_thread::sleep_for(500ms);
  REQUIRE(GpuMachine::control(daemon, {"restart"}).status == 0);  // brings the only poll
  REQUIRE(daemon.reaches(1e8, cycles));
  const Scrape page = daemon.scrape();
  CHECK(page.sum("accelstat_process_cycles_total", {{"process_id", "unattributed"}}) == 1e8);
  CHECK(page.sum("accelstat_oa_unattributed_cycles_total", {{"reason", "shared"}}) == 1e8);
  for (const int part : {1, 2, 7}) {
    const Labels process{{"process_id", std::to_string(part * 100)}};
    CHECK(page.sum("accelstat_process_estimated_cycles_total", process) == part * 1e7);
    CHECK(page.sum("accelstat_process_estimated_instructions_total", process) ==
          (model == lunar_lake ? part * 3e7 : 0));
  }
}

TEST_CASE(
    "intel: each generation counts with its built-in set and with or without a timer to read") {
  const Model model = GENERATE(Model{"i915", 0x0416}, Model{"i915", 0x1616}, Model{"i915", 0x1912},
                               Model{"i915", 0x56a5}, Model{"xe", 0x9a49}, Model{"xe", 0x7d55},
                               Model{"xe", 0xe20b});
  Intel gpu{model};
  gpu.with_card([&](IntelCard& card) {
    card.hides_timer = model.second == 0x1912 || model.second == 0xe20b;
  });
  const Daemon daemon{gpu.flags({"--collector.oa"}), gpu.launch};
  Intel::settle(daemon);
  gpu.machine.spawn(100, "app");
  gpu.run_job(100, 100, 30);
  CHECK(daemon.reaches(3e7, "accelstat_thread_cycles_total", {{"process_name", "app"}}));
  CHECK(daemon.scrape().sum("accelstat_timer_frequency_hertz", {{"collector", "oa"}}) ==
        gpu.with_card([](IntelCard& card) { return card.oa_hertz(); }));
}

TEST_CASE("intel: refusals are states with a remedy and are retried (fault 11)") {
  const Model model = GENERATE(tiger_lake, lunar_lake);
  Intel gpu{model};
  gpu.with_card([](IntelCard& card) { card.lacks_oa = card.is_paranoid = true; });
  Descriptor profiler = gpu.take_oa_unit();
  const Daemon daemon{gpu.flags({"--collector.oa"}), gpu.launch};
  CHECK(Intel::becomes(daemon, "oa", "unsupported"));
  gpu.with_card([](IntelCard& card) { card.lacks_oa = false; });
  CHECK(Intel::becomes(daemon, "oa", "denied"));
  CHECK_THAT(GpuMachine::control(daemon, {"status"}).out,
             has("CAP_PERFMON") && has(model == tiger_lake ? "dev.i915.perf_stream_paranoid=0"
                                                           : "dev.xe.observation_paranoid=0"));
  gpu.with_card([](IntelCard& card) { card.is_paranoid = false; });
  CHECK(Intel::becomes(daemon, "oa", "busy"));
  CHECK(Intel::becomes(daemon, "jobs", "running"));
  CHECK(daemon.scrape().count(cycles) == 0);
  profiler = {};
  CHECK(Intel::becomes(daemon, "oa", "running"));
  CHECK(gpu.configs() == 0);
}

TEST_CASE("intel: stop leaves no descriptor and counts nothing meanwhile (fault 10)") {
  Intel gpu{GENERATE(tiger_lake, lunar_lake)};
  const Daemon daemon{gpu.flags({"--collector.oa"}), gpu.launch};
  Intel::settle(daemon);
  gpu.machine.spawn(100, "app");
  gpu.run_job(100, 100, 10);
  CHECK(daemon.reaches(0.01, "accelstat_device_busy_seconds_total"));
  CHECK_FALSE(gpu.take_oa_unit());
  CHECK(Intel::descriptors(daemon) > 2);

  REQUIRE(GpuMachine::control(daemon, {"stop"}).status == 0);
  CHECK(Intel::descriptors(daemon) == 0);
  CHECK(gpu.take_oa_unit());
  CHECK_FALSE(gpu.has_instance());
  CHECK(gpu.configs() == 0);
  gpu.run_job(100, 100, 20);

  REQUIRE(GpuMachine::control(daemon, {"start"}).status == 0);
  REQUIRE(GpuMachine::control(daemon, {"restart"}).status == 0);
  Intel::settle(daemon);
  gpu.run_job(100, 100, 40);
  CHECK(daemon.reaches(5e7, cycles));
  CHECK(daemon.reaches(2, "accelstat_device_executions_total"));
  CHECK(daemon.reaches(0.05, "accelstat_device_busy_seconds_total"));
}

TEST_CASE(
    "intel: lost reports are unattributed and a lost buffer and garbage are counted as gaps (fault "
    "16)") {
  const Model model = GENERATE(tiger_lake, lunar_lake);
  Intel gpu{model};
  const Daemon daemon{gpu.flags({"--collector.oa"}), gpu.launch};
  Intel::settle(daemon);
  const auto has_lost = [&](const std::string& reason) {
    return daemon.shows("accelstat_collector_losses_total", {{"reason", reason}});
  };
  // All under one lock, so that the daemon reads nothing in between.
  const auto work_unread = [](IntelCard& card) {
    card.submit(0x80, 10 * kMillisecond);
    std::this_thread::sleep_for(20ms);
    card.advance(Clock::now());
  };
  gpu.with_card([&](IntelCard& card) {
    card.reports_to_skip = 1000;
    work_unread(card);
    card.reports_to_skip = 0;
  });
  CHECK(daemon.reaches(1e7, "accelstat_oa_unattributed_cycles_total", {{"reason", "lost"}}));
  CHECK(has_lost("reports"));

  gpu.with_card([&](IntelCard& card) {
    work_unread(card);
    card.overflow();
  });
  CHECK(has_lost("buffer"));
  std::this_thread::sleep_for(10ms);  // for a first report after the gap
  gpu.with_card([](IntelCard& card) { card.unit.run(0, std::uint64_t{1} << 39); });
  CHECK(has_lost("bad_interval"));

  // On xe this too is an EIO, though nothing is lost.
  gpu.with_card([](IntelCard& card) { card.status |= IntelCard::kCounterOverflow; });
  gpu.machine.spawn(100, "app");
  gpu.run_job(100, 100, 5);
  CHECK(daemon.reaches(5e6, "accelstat_thread_cycles_total"));
  // xe still gives a report from before its overflow, and so the work since.
  CHECK(daemon.scrape().sum(cycles) == (model == lunar_lake ? 2.5e7 : 1.5e7));
  CHECK(daemon.scrape().sum("accelstat_collector_errors_total") == 0);
}

TEST_CASE("intel: an unplugged GPU is let go and counts on under a new card number (fault 10)") {
  Intel gpu{GENERATE(tiger_lake, lunar_lake)};
  const Daemon daemon{gpu.flags({"--collector.oa"}), gpu.launch};
  for (const int card : {0, 3}) {
    if (card != 0) gpu.machine.plug(card);
    Intel::settle(daemon);
    gpu.machine.spawn(100 + card, "app");
    gpu.run_job(100 + card, 100 + card, 10);
    const int jobs = card == 0 ? 1 : 2;
    CHECK(
        daemon.reaches(jobs * 1e7, "accelstat_thread_cycles_total", {{"device", "0000:00:02.0"}}));
    CHECK(daemon.reaches(jobs, "accelstat_device_executions_total"));
    CHECK(daemon.reaches(jobs / 100.0, "accelstat_device_busy_seconds_total"));
    gpu.machine.unplug();
    CHECK(eventually([&] { return daemon.scrape().count("accelstat_collector_up") == 0; }));
    CHECK(Intel::descriptors(daemon) == 0);
  }
}

TEST_CASE(
    "intel: oa is off unless asked for and a kill leaves nothing that the next start keeps (fault "
    "19)") {
  Intel gpu{tiger_lake};
  {
    Daemon daemon{gpu.flags(), gpu.launch};
    CHECK(daemon.reaches(2, "accelstat_collector_up"));
    CHECK(Intel::descriptors(daemon, "node") == 0);
    daemon.process.signal(SIGKILL);
    daemon.process.wait();
  }
  // As if it had been killed between loading its config and removing it.
  gpu.machine.kernel().add_config(oa::kBuiltInGuid, std::array{oa::Register{0xe458, 0}});
  CHECK(gpu.has_instance());
  {
    const Daemon daemon{gpu.flags({"--collector.oa"}), gpu.launch};
    Intel::settle(daemon);
    CHECK(gpu.configs() == 0);
  }
  CHECK_FALSE(gpu.has_instance());
}

TEST_CASE("intel: a set from Intel's XML is loaded and evaluated") {
  if (lacks(fs::exists(reference_data("intel")), kCapturesHint)) return;
  const Model model = GENERATE(tiger_lake, lunar_lake);
  const fs::path file = reference_data(model == tiger_lake ? "intel/metric_xml/i915-oa-tglgt2.xml"
                                                           : "intel/metric_xml/xe-oa-lnl.xml");
  const oa::MetricSet set = oa::load_metric_set(file, "RenderBasic").value();
  Intel gpu{model};
  // Mesa has loaded the same set, which is not ours to remove.
  if (model == tiger_lake) gpu.machine.kernel().add_config(set.guid, set.blocks.at(0).registers);
  const Daemon daemon{gpu.flags({"--collector.oa", "--collector.oa.metric-file=" + file.native(),
                                 "--collector.oa.metric-set=" + set.guid,
                                 "--collector.oa.aggregation-period=50ms"}),
                      gpu.launch};
  Intel::settle(daemon);
  CHECK(gpu.configs() == (model == tiger_lake ? 1 : 0));
  gpu.machine.spawn(100, "app");
  gpu.run_job(100, 100, 10);
  CHECK(daemon.reaches(1e7, cycles));
  CHECK(daemon.scrape().sum("accelstat_device_instructions_total") ==
        (model == lunar_lake ? 3e7 : 0));

  gpu.machine.submit({100, 100, 600'000 * kMillisecond}, Clock::now());
  CHECK(daemon.reaches(100, "accelstat_oa_counter",
                       {{"set", "RenderBasic"},
                        {"counter", model == tiger_lake ? "GpuBusy" : "GPU_BUSY"},
                        {"units", "percent"}}));
  CHECK(daemon.scrape().count("accelstat_oa_counter") > 30);
  REQUIRE(GpuMachine::control(daemon, {"stop"}).status == 0);
  CHECK(daemon.scrape().count("accelstat_oa_counter") == 0);
}

TEST_CASE("intel: a metric file that is for another GPU or that the driver refuses") {
  Intel gpu{tiger_lake};
  const auto with_set = [&](const std::string& chipset, const std::string& address) {
    write_file(gpu.folder / "m.xml",
               "<metrics><set symbol_name='ComputeBasic' "
               "hw_config_guid='01234567-0123-0123-0123-0123456789ab' chipset='" +
                   chipset + "'><register_config type='NOA'><register address='" + address +
                   "' value='0'/></register_config></set></metrics>");
    return gpu.flags(
        {"--collector.oa", "--collector.oa.metric-file=" + (gpu.folder / "m.xml").native()});
  };
  {
    Daemon daemon{with_set("SKLGT2", "0x9888"), gpu.launch};
    daemon.process.wait_for_log(
        "the metric file is for SKLGT2, so this Tiger Lake GPU has the built-in set");
    CHECK(Intel::becomes(daemon, "oa", "running"));
  }
  CHECK(Intel::becomes(Daemon{with_set("TGLGT2", "0x2358"), gpu.launch}, "oa", "unsupported"));
  Words check = with_set("TGLGT2", "none");
  check.emplace_back("--config.check");
  const Outcome refused = run(accelstat(check));
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has("m.xml:1: address and value"));
}

}  // namespace accelstat::test
