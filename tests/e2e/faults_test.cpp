// Faults that users of other exporters have reported, and that no other test of the built binary
// covers. The name of each test of such a fault ends in the fault's number.

#include <sys/inotify.h>
#include <unistd.h>

#include <csignal>

#include "collectors/simulated/sqtt_trace.hpp"
#include "common/base/text.hpp"
#include "tests/e2e/doca_machine.hpp"
#include "tests/e2e/gpu_machine.hpp"
#include "tests/e2e/prometheus.hpp"

namespace accelstat::test {
namespace {

constexpr const char* kBusySeconds = "accelstat_process_busy_seconds_total";

std::string i915_client(int id, int busy_seconds) {
  return fmt::format(
      "drm-driver:\ti915\ndrm-client-id:\t{}\ndrm-pdev:\t0000:00:02.0\ndrm-engine-render:\t{} ns\n",
      id, busy_seconds * 1'000'000'000LL);
}

}  // namespace

TEST_CASE_METHOD(DocaMachine, "faults: an ended process lingers and then is gone (fault 1)") {
  flags.emplace_back("--series.linger=2s");
  const Daemon daemon{flags, launch};
  spawn(1, "brief");
  REQUIRE(eventually([&] { return armed() == 1; }));
  work();
  REQUIRE(is_exact(daemon, {}, "thread"));
  const Time ended = Clock::now();
  with_card([](DpaCard& card) { card.end_process(1); });
  CHECK(eventually([&] {
    const std::string page = Client{daemon.address}.get("/metrics").body;
    if (page.find("brief") == std::string::npos) return true;
    CHECK(work_in(Scrape{page}, 1000, "process") == some_work());
    return false;
  }));
  CHECK(Clock::now() - ended >= 2s);
  CHECK(is_exact(daemon));
}

TEST_CASE_METHOD(DocaMachine,
                 "faults: like names and a card listed twice repeat no series (fault 2)") {
  flags.insert(flags.end(),
               {"--collector.dpa.device=03:00.0", "--collector.dpa.device=0000:03:00.0"});
  const Daemon daemon{flags, launch};
  // Each is repaired to the same text, and Scrape throws if a series is repeated.
  for (const char* name : {"a\xFF", "a\xFE", "a\xEF\xBF\xBD"}) {
    with_card([&](DpaCard& card) {
      card.spawn(1, name);
      for (const std::uint32_t thread : {0, 1}) card.spawn_thread(1, thread, name);
    });
    REQUIRE(eventually([&] { return armed() == 1; }));
    work();
    REQUIRE(is_exact(daemon, {}, "thread"));
    with_card([](DpaCard& card) { card.end_process(1); });
  }
  CHECK(daemon.scrape().count("accelstat_thread_cycles_total") == 2);
  CHECK(daemon.scrape().count("accelstat_device_info") == 1);
}

TEST_CASE_METHOD(GpuMachine, "faults: Prometheus takes any name of a process (fault 6)") {
  if (lacks_prometheus()) return;
  const Daemon daemon{flags(), launch};
  const Prometheus prometheus{Prometheus::patient_job(daemon)};
  REQUIRE(daemon.reaches(2, "accelstat_collector_up"));
  std::uint64_t pid = 100;
  for (const char* name : {"half\xD0", "a\"quote", "back\\slash", "new\nline", "a) (b"}) {
    machine.spawn(++pid, name);
    machine.submit({pid, pid, 1000}, Clock::now());
  }
  const std::string names = R"(half\ufffd|a\"quote|back\\\\slash|new\nline|a\\) \\(b)";
  CHECK(eventually([&] {
    return prometheus.value_of(fmt::format(
               R"(sum(accelstat_thread_executions_total{{process_name=~"{0}", thread_name=~"{0}"}}))",
               names)) == 5;
  }));
  CHECK(prometheus.value_of("min_over_time(up[5m])") == 1);
}

TEST_CASE_METHOD(GpuMachine,
                 "faults: a device's series do not change with its workloads (fault 8)") {
  const Daemon daemon{flags({"--series.warmup=0"}), launch};
  REQUIRE(daemon.reaches(2, "accelstat_collector_up"));
  std::set<Labels> of_device;
  for (const std::uint64_t pid : {100, 200}) {
    const std::string unit = fmt::format("job{}.service", pid);
    machine.spawn(pid, "app", "/system.slice/" + unit);
    machine.submit({pid, pid, 1000}, Clock::now());
    CHECK(daemon.reaches(1, "accelstat_workload_executions_total", {{"unit", unit}}));
    for (const auto& [labels, value] :
         daemon.scrape().select("accelstat_device_executions_total")) {
      of_device.insert(labels);
    }
    machine.files().end(pid);
  }
  CHECK(of_device == std::set{Labels{{"device", "0000:00:02.0"}, {"engine", "render"}}});
}

TEST_CASE("faults: the binary links no vendor's library (fault 12)") {
  const std::string needed = lower_case(run({find_program("ldd"), binary_dir() / "accelstat"}).out);
  CHECK_THAT(needed, has("libc.so"));
  for (const char* vendor : {"doca", "roc", "libhsa", "libcu", "nvidia", "libdrm", "i915"}) {
    CHECK_THAT(needed, !has(vendor));
  }
}

TEST_CASE("faults: a key that would do nothing is refused with its line (fault 13)") {
  const auto [text, words] =
      GENERATE(std::pair{"poll:\n  intervall: 1s\n", "poll.interval"},
               std::pair{"poll: {interval: 1s}\npoll: {interval: 2s}\n", "poll"},
               std::pair{"collector:\n  dpa: {event-samples: 64}\n", "event-samples"});
  const TempDir folder;
  write_file(folder / "c.yaml", text);
  const Outcome check = run(accelstat({"--config.check", "--config.file", folder / "c.yaml"}));
  CHECK(check.status == 2);
  CHECK_THAT(check.err, has("c.yaml:2") && has(words));
}

TEST_CASE_METHOD(DocaMachine, "faults: failed reads show as failure and heal unaided (fault 14)") {
  const Daemon daemon{flags, launch};
  spawn(1);
  REQUIRE(eventually([&] { return armed() == 1; }));
  work();
  REQUIRE(is_exact(daemon));
  with_card([](DpaCard& card) { card.faults.reads = 21; });  // DOCA_ERROR_DRIVER
  CHECK(daemon.reaches(0, "accelstat_collector_up"));
  CHECK(eventually([&] { return daemon.scrape().sum("accelstat_collector_errors_total") > 2; }));
  CHECK(is_exact(daemon, {}, "thread"));

  with_card([](DpaCard& card) { card.faults.reads = 0; });
  REQUIRE(daemon.reaches(1, "accelstat_collector_up"));
  work();
  CHECK(is_exact(daemon, {}, "thread"));
}

TEST_CASE_METHOD(DocaMachine, "faults: all ones and a timer of 0 Hz make no number (fault 16)") {
  with_card([](DpaCard& card) { card.timer_kilohertz = 0; });
  const Daemon daemon{flags, launch};
  spawn(1);
  REQUIRE(eventually([&] { return armed() == 1; }));
  with_card([](DpaCard& card) { card.faults.reads_all_ones = true; });
  CHECK(daemon.shows("accelstat_collector_losses_total"));
  with_card([](DpaCard& card) { card.faults.reads_all_ones = false; });
  work();
  CHECK(daemon.reaches(some_work().cycles, "accelstat_device_cycles_total"));
  CHECK(daemon.scrape().count(kBusySeconds) == 0);
  const std::string page = Client{daemon.address}.get("/metrics").body;
  CHECK_THAT(lower_case(page), !has(" nan\n") && !has("inf\n"));

  with_card([](DpaCard& card) { card.timer_kilohertz = 1000; });
  work();
  CHECK(daemon.shows(kBusySeconds));
}

TEST_CASE_METHOD(GpuMachine, "faults: a clock that steps back or leaps makes no time (fault 16)") {
  const Daemon daemon{flags({"--no-collector.jobs"}), launch};
  REQUIRE(daemon.reaches(1, "accelstat_collector_up"));
  machine.files().spawn(100, "app");
  const auto show = [&](int seconds) {
    machine.files().open(100, 5, "/dev/dri/renderD128", i915_client(7, seconds));
  };
  show(1);
  REQUIRE(daemon.reaches(1, kBusySeconds));
  show(0);
  const auto polled = [&] {
    return daemon.scrape().sum("accelstat_collector_last_success_timestamp_seconds");
  };
  for (int poll = 0; poll < 2; ++poll) {
    REQUIRE(eventually([&, last = polled()] { return polled() > last; }));
  }
  show(1'000'000);
  CHECK(daemon.shows("accelstat_collector_losses_total"));
  CHECK(daemon.scrape().sum(kBusySeconds) == 1);
}

TEST_CASE_METHOD(GpuMachine, "faults: a client seen through dup and fork counts once (fault 17)") {
  const Daemon daemon{flags({"--no-collector.jobs"}), launch};
  REQUIRE(daemon.reaches(1, "accelstat_collector_up"));
  for (const std::uint64_t pid : {100, 101}) {
    machine.files().spawn(pid, "app");
    for (const int copy : {5, 6}) {
      machine.files().open(pid, copy, "/dev/dri/renderD128", i915_client(7, 1));
    }
  }
  machine.files().spawn(200, "later");
  machine.files().open(200, 5, "/dev/dri/renderD128", i915_client(8, 2));
  REQUIRE(daemon.reaches(2, kBusySeconds, {{"process_id", "200"}}));
  CHECK(daemon.reaches(3, kBusySeconds));
}

TEST_CASE("faults: with only an unsupported GPU it is ready and gives the reason (fault 18)") {
  GpuMachine gpu;
  gpu.with_card([](simulated::IntelCard& card) { card.pci_id = 0x0166; });  // Ivy Bridge
  const Daemon daemon{gpu.flags({"--collector.oa", "--no-collector.jobs", "--no-collector.fdinfo"}),
                      gpu.launch};
  CHECK(GpuMachine::becomes(daemon, "oa", "unsupported"));
  CHECK(Client{daemon.address}.get("/-/ready").status == 200);
  CHECK_THAT(GpuMachine::control(daemon, {"status"}).out, has("0000:00:02.0") && has("0166"));
}

TEST_CASE_METHOD(DocaMachine, "faults: a kill in any state leaves nothing in the way (fault 19)") {
  const std::string state = GENERATE("running", "stopped", "paused", "failed", "stalled");
  spawn(1);
  {
    Daemon killed{flags, launch};
    REQUIRE(eventually([&] { return armed() == 1; }));
    if (state == "stopped") control(killed, {"stop"});
    if (state == "paused") control(killed, {"pause", "--for=1h"});
    with_card([&](DpaCard& card) {
      card.faults.reads = state == "failed" ? 21 : 0;
      card.faults.hung = state == "stalled";
    });
    REQUIRE(eventually([&] { return is(killed, state); }));
    killed.process.signal(SIGKILL);
    killed.process.wait();
  }
  with_card([](DpaCard& card) { card.faults = {}; });
  const Daemon daemon{flags, launch};
  // A stop or a timed pause outlives the daemon. Counters that were left armed are adopted.
  if (state == "stopped" || state == "paused") REQUIRE(control(daemon, {"start"}).status == 0);
  REQUIRE(eventually([&] { return is(daemon, "running") && armed() == 1; }));
  work();
  CHECK(is_exact(daemon));
  CHECK(control(daemon, {"stop"}).status == 0);
  CHECK(armed() == 0);
}

TEST_CASE_METHOD(DocaMachine, "faults: scrapes read no device (fault 20)") {
  flags.emplace_back("--poll.interval=1h");
  const Daemon daemon{flags, launch};
  REQUIRE(daemon.reaches(1, "accelstat_collector_up"));

  const auto before = polls();
  Client client{daemon.address};
  for (int count = 0; count < 1000; ++count) REQUIRE(client.get("/metrics").status == 200);
  CHECK(before > 0);
  CHECK(polls() == before);
}

TEST_CASE_METHOD(GpuMachine, "faults: a suspended GPU is left alone (fault 20)") {
  machine.spawn(100, "app");
  machine.files().set_attribute(machine.gpu(), "power/runtime_status", "suspended");
  const Descriptor watch{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  for (const fs::path& file :
       {machine.host().procfs / "100/fdinfo/5", machine.kernel().node_file()}) {
    REQUIRE(::inotify_add_watch(watch.get(), file.c_str(), IN_OPEN) > 0);
  }
  const auto was_opened = [&] {
    std::array<char, 4096> events{};
    return ::read(watch.get(), events.data(), events.size()) > 0;
  };
  const Daemon daemon{flags(), launch};
  REQUIRE(daemon.reaches(2, "accelstat_collector_up"));
  std::this_thread::sleep_for(300ms);
  CHECK_FALSE(was_opened());
  machine.files().set_attribute(machine.gpu(), "power/runtime_status", "active");
  CHECK(eventually(was_opened));
}

}  // namespace accelstat::test
