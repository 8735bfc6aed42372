// The built binary, loading DOCA by its sonames.

#include <csignal>
#include <nlohmann/json.hpp>

#include "collectors/simulated/doca_status.hpp"
#include "common/base/capabilities.hpp"
#include "tests/e2e/doca_machine.hpp"

namespace accelstat::test {

TEST_CASE_METHOD(DocaMachine,
                 "dpa daemon: totals are exact through churn and every kind of restart (fault 3)") {
  const std::uint32_t kilohertz = GENERATE(1000, 31'250);
  with_card([&](DpaCard& card) { card.timer_kilohertz = kilohertz; });
  write_file(folder / "c.yaml", "");
  flags.push_back("--config.file=" + (folder / "c.yaml").native());
  const Daemon daemon{flags, launch};

  // Ticks that are no round number, and ids that are used again and again.
  const DpaWork each{1'000'003, 1'800'005'401, 140'000'017, 3};
  DpaWork while_stopped;
  for (std::uint32_t batch = 0; batch < 20; ++batch) {
    INFO(batch);
    for (std::uint32_t id = 0; id < 50; ++id) spawn(id, fmt::format("job{}", batch % 7));
    REQUIRE(eventually([&] { return armed() == 50; }));
    work(each);
    if (batch % 5 == 1) {
      CHECK(control(daemon, {"restart"}).status == 0);
      CHECK(with_card([](DpaCard& card) { return card.threads().front().totals; }) == DpaWork{});
    } else if (batch % 5 == 2) {
      CHECK(control(daemon, {"stop", "03:00.0"}).status == 0);
      CHECK(armed() + handles() == 0);
      work(each);
      for (int i = 0; i < 50 * 3; ++i) {
        while_stopped += {each.ticks, each.cycles, each.instructions, 1};
      }
      CHECK(control(daemon, {"start", card_address, "--collector", "dpa"}).status == 0);
    } else if (batch % 5 == 3) {
      REQUIRE(is_exact(daemon, while_stopped));
      with_card([](DpaCard& card) { return card.reset(DpaCard::kAll, DpaCard::kCumulative); });
      REQUIRE(eventually([&] { return armed() == 50; }));
    } else if (batch % 5 == 4) {
      write_file(folder / "c.yaml",
                 fmt::format("collector: {{dpa: {{workloads: {{job{}: {{unit: a.service}}}}}}}}",
                             batch % 7));
      daemon.process.signal(SIGHUP);
      REQUIRE(eventually([&] {
        return daemon.scrape().count("accelstat_workload_cycles_total", {{"unit", "a.service"}}) >
               0;
      }));
    }
    work(each);
    REQUIRE(is_exact(daemon, while_stopped));
    with_card([](DpaCard& card) {
      for (std::uint32_t id = 0; id < 50; ++id) card.end_process(id);
    });
  }
  CHECK(is_exact(daemon, while_stopped, "process"));
  CHECK(is_exact(daemon, while_stopped, "thread"));
  CHECK(daemon.scrape().count("accelstat_workload_cycles_total", {{"unit", "a.service"}}) == 1);
  CHECK(daemon.scrape().count("accelstat_device_info",
                              {{"id_space", "device"}, {"simulated", "false"}}) == 1);
}

TEST_CASE_METHOD(DocaMachine, "dpa daemon: it follows a killed predecessor and an unbind") {
  spawn(1);
  {
    Daemon killed{flags, launch};
    REQUIRE(eventually([&] { return armed() == 1; }));
    work(some_work(100));
    killed.process.signal(SIGKILL);
    killed.process.wait();
  }
  Daemon daemon{flags, launch};
  REQUIRE(eventually([&] { return is(daemon, "running"); }));
  work();
  CHECK(is_exact(daemon, some_work(100)));

  with_card([](DpaCard& card) { card.unbind(); });
  CHECK(eventually([&] { return is(daemon, "failed"); }));
  with_card([](DpaCard& card) { card.faults.unbound = false; });
  spawn(1);
  REQUIRE(eventually([&] { return armed() == 1; }));
  work();
  CHECK(is_exact(daemon, some_work(100)));

  daemon.process.signal(SIGTERM);
  CHECK(daemon.process.wait() == 0);
  CHECK(armed() == 0);
}

TEST_CASE_METHOD(DocaMachine,
                 "dpa daemon: a card that hangs stops neither the other nor the exit (fault 4)") {
  const std::string stuck = "0000:01:00.0";
  machine->add_card(stuck);
  spawn(1);
  spawn(1, "app", 1);
  const auto hang = [&] { with_card([](DpaCard& card) { card.faults.hung = true; }, 1); };
  const bool from_the_start = GENERATE(false, true);
  if (from_the_start) hang();
  Daemon daemon{flags, launch};
  REQUIRE(eventually([&] { return armed() == 1 && (from_the_start || armed(1) == 1); }));
  hang();

  CHECK(daemon.reaches(1, "accelstat_collector_state", {{"device", stuck}, {"state", "stalled"}}));
  work();
  CHECK(is_exact(daemon));
  const Outcome pause = control(daemon, {"pause", stuck, "--", "echo", "ran"});
  CHECK(pause.status == 1);
  CHECK(pause.out.empty());
  CHECK_THAT(pause.err, has("stalled"));

  const auto asked = Clock::now();
  daemon.process.signal(SIGTERM);
  CHECK(daemon.process.wait() == 0);
  CHECK(Clock::now() - asked < 5s);  // the promise itself, not a benchmark
  CHECK(armed() == 0);
}

TEST_CASE_METHOD(DocaMachine, "dpa daemon: a refusal to arm names the capability and quotes DOCA") {
  if (lacks(has_capability(CAP_SYS_RAWIO), "root")) return;
  with_card([](DpaCard& card) { card.quirks.arming_needs_rawio = true; });
  spawn(1);
  const Words stat = accelstat({"stat", "--for=50ms"});
  CHECK(run(stat, launch).status == 0);

  Words confined{find_program("setpriv"), "--bounding-set=-sys_rawio"};
  confined.insert(confined.end(), stat.begin(), stat.end());
  const Outcome refused = run(confined, launch);
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, has("DOCA_ERROR_DRIVER") && has("CAP_SYS_RAWIO") &&
                              has("dpa-rawio.conf") &&
                              has("DOCA's log: the register write was refused: errno 1"));
}

TEST_CASE_METHOD(DocaMachine, "dpa daemon: a card can be chosen by its short address") {
  machine->add_card("0000:3a:00.0");
  flags.emplace_back("--collector.dpa.device=3A:00.0");
  const Daemon daemon{flags, launch};
  CHECK(daemon.reaches(1, "accelstat_collector_up", {{"device", "0000:3a:00.0"}}));
  CHECK(daemon.scrape().count("accelstat_device_info") == 1);
  CHECK(handles() == 0);
}

TEST_CASE_METHOD(
    DocaMachine,
    "dpa daemon: a library that is old or broken is one line with the remedy (fault 12)") {
  std::string expected = "lack doca_telemetry_dpa_cap_is_supported";
  fs::path first = binary_dir() / "stand_ins/old_doca";
  if (GENERATE(false, true)) {
    first = folder / "broken";
    for (const char* suffix : {".so.2", ".so.3", ".so"}) {
      write_file(first / fmt::format("libdoca_telemetry{}", suffix), "no library");
    }
    expected = "cannot load libdoca_telemetry";
  }
  launch.environment.at(0) = fmt::format("LD_LIBRARY_PATH={}:{}", first.native(),
                                         (binary_dir() / "stand_ins/doca").native());
  Daemon daemon{flags, launch};
  daemon.process.wait_for_log(expected);
  for (int reloads = 0; reloads < 3; ++reloads) daemon.process.signal(SIGHUP);  // each looks again
  CHECK_THAT(control(daemon, {"status"}).out,
             has("no device") && has(expected) && has("3.0 or later, or set --no-collector.dpa"));
  CHECK_THAT(run(accelstat({"stat"}), launch).err, has(expected) && has("DOCA 3.0 or later\n"));
  CHECK(daemon.process.err().find(expected) == daemon.process.err().rfind(expected));
}

TEST_CASE_METHOD(DocaMachine,
                 "dpa daemon: the demo opens no real card and has as many threads as asked") {
  // The most would take TSan nearly as long as a test may wait.
  const int threads = has_sanitizer("thread") ? 8192 : 65536;
  spawn(1);
  const Daemon daemon{{"--demo", "--collector.dpa", "--no-collector.sqtt", "--no-collector.cuda",
                       "--demo.threads=" + std::to_string(threads), "--series.limit=100"},
                      launch};
  const Labels dpa{{"engine", "dpa"}};
  CHECK(eventually(
      [&] { return daemon.scrape().sum("accelstat_device_executions_total", dpa) >= threads; }));
  const Scrape page = daemon.scrape();
  CHECK(std::fmod(page.sum("accelstat_device_executions_total", dpa), threads) == 0);
  CHECK(page.sum("accelstat_process_cycles_total") == page.sum("accelstat_device_cycles_total"));
  CHECK(page.count("accelstat_device_info", {{"vendor", "nvidia"}}) == 1);
  CHECK(armed() == 0);
}

TEST_CASE_METHOD(DocaMachine, "stat: it measures one window and leaves the counters as they were") {
  spawn(1, "running\x1B[2J");
  with_card([](DpaCard& card) { return card.start(1, DpaCard::kCumulative); });
  work(some_work(1000));
  spawn(2, "stopped");

  Process stat{accelstat({"stat", "--pci-addr", "03:00.0", "--sample-run-time", "600000",
                          "--counter-type", "0"}),
               launch};
  REQUIRE(eventually([&] { return armed() == 2; }));
  work({500'000, 900'000'000, 70'110'000, 4});
  stat.signal(SIGINT);
  CHECK(stat.wait() == 0);
  CHECK_THAT(stat.out(), has("PROCESS             THREAD      CYCLES  INSTRUCTIONS  EXECUTIONS  "
                             "BUSY_SECONDS     IPC\n") &&
                             has("1 running\\u001b[2J  0 main  3600000000     280440000           "
                                 "4             2  0.0779\n") &&
                             has("total                       7200000000     560880000           8 "
                                 "            4  0.0779\n"));
  CHECK(with_card([](DpaCard& card) {
    return card.processes[1].active && !card.processes[2].active && card.resets == 0;
  }));
  CHECK(handles() == 0);
}

TEST_CASE_METHOD(DocaMachine, "stat: it and record say why the cards cannot be listed") {
  machine->listing_fault = simulated::doca::kNoMemory;
  const Outcome stat = run(accelstat({"stat"}), launch);
  CHECK(stat.status == 1);
  CHECK_THAT(stat.err, has("devinfo_create_list failed"));
  const Words record = accelstat({"record", "-o", folder / "out", "--path.sysfs", folder / "none"});
  CHECK_THAT(run(record, launch).err, has("left out: DOCA's devinfo_create_list failed"));
}

TEST_CASE("stat: it takes the short flags of NVIDIA's sample") {
  const Outcome outcome = run(accelstat({"stat", "--demo", "-p", "03:00.0", "-rt=300", "-ct", "1",
                                         "-es", "4096", "-pi", "1", "-ti", "17"}));
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out, has("executions on device") && has("17 worker_1") &&
                              !has("packet_filter") && !has("worker_2"));
}

TEST_CASE_METHOD(DocaMachine, "stat: with the tracer it lists each execution") {
  spawn(1);
  spawn(0x1F);
  Process stat{accelstat({"stat", "--counter-type=event-tracer", "--event-samples=64",
                          "--process-id=0x1f", "--thread-id=0", "--for=10m", "--format=json"}),
               launch};
  REQUIRE(eventually([&] { return armed() == 1; }));
  work(some_work(2, 3));
  stat.signal(SIGTERM);
  REQUIRE(stat.wait() == 0);
  const auto executions = nlohmann::json::parse(stat.out()).at("devices").at(0).at("executions");
  REQUIRE(executions.size() == 3);
  CHECK(executions[2].at("process_id") == "31");
  CHECK(executions[2].at("busy_seconds") == 0.00025);
  CHECK(armed() == 0);

  CHECK_THAT(
      run(accelstat({"stat", "--demo", "--demo.threads=1", "--counter-type=1", "--for=100ms"})).out,
      has("START_SECONDS") && has("0.000150  270000         21000\n") && has("simulated device"));
}

TEST_CASE_METHOD(DocaMachine, "stat: it leaves new processes to a daemon that it can reach") {
  flags.emplace_back("--poll.interval=1h");
  const Daemon daemon{flags, launch};
  REQUIRE(eventually([&] { return is(daemon, "running"); }));
  spawn(1);

  const std::uint64_t before = polls();
  Process stat{control_command(daemon, {"stat", "--for=10m"}), launch};
  REQUIRE(eventually([&] { return polls() > before + 2; }));
  CHECK(armed() == 0);
  CHECK(control(daemon, {"start"}).status == 0);  // which makes it poll
  stat.signal(SIGINT);
  CHECK(stat.wait() == 0);
  CHECK(armed() == 1);
}

TEST_CASE_METHOD(DocaMachine, "stat: it is safe beside the daemon and busy for the other type") {
  spawn(1);
  const Daemon daemon{flags, launch};
  REQUIRE(eventually([&] { return armed() == 1; }));
  work();
  CHECK(run(accelstat({"stat", "--sample-run-time=50"}), launch).status == 0);
  const Outcome tracer = run(accelstat({"stat", "--counter-type=1"}), launch);
  CHECK(tracer.status == 1);
  CHECK_THAT(tracer.err, has("busy") && has("accelstat pause"));
  CHECK(run(control_command(daemon, {"pause", "--", binary_dir() / "accelstat", "stat",
                                     "--counter-type=1", "--for=20ms"}),
            launch)
            .status == 0);
  work();
  CHECK(is_exact(daemon));
  CHECK(daemon.scrape().sum("accelstat_collector_losses_total") == 0);

  CHECK_THAT(run(accelstat({"stat", "--demo", "--process-id=99", "--for=1ms"})).err,
             has("no DPA process"));
  CHECK_THAT(run(accelstat({"stat", "--pci-addr=05:00.0"}), launch).err,
             has("no device at 0000:05:00.0"));
  for (const char* flag :
       {"--pci-addr=mlx5_0", "--counter-type=2", "--sample-run-time=1s", "--process-id=-1"}) {
    const Outcome wrong = run(accelstat({"stat", flag}), launch);
    CHECK(wrong.status == 2);
    CHECK_THAT(wrong.err, has(std::string{flag}.substr(0, 10)));
  }
}

}  // namespace accelstat::test
