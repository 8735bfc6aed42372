#include "tests/support/timeline.hpp"

#include <cmath>

#include "tests/e2e/ranges_machine.hpp"
#include "tests/support/mounts.hpp"

namespace accelstat::test {
namespace {

Words timeline_flags(const TempDir& out) {
  return {"--timeline.file=" + (out / "timeline.json").native(), "--timeline.file-size=32KiB",
          "--timeline.files=1000"};
}

TEST_CASE_METHOD(RangesMachine, "timeline: jobs and ranges and executions add up to the counters") {
  Words flags = timeline_flags(out);
  flags.insert(flags.end(),
               {"--demo", "--demo.threads=4", "--collector.dpa.counter-type=event-tracer"});
  // Under TSan, making the demo's traces would outlast a stop's timeout.
  if (has_sanitizer("thread")) flags.emplace_back("--no-collector.sqtt");
  start_daemon(flags);
  const std::uint64_t began_ns = nanoseconds_of(Clock::now());
  Process program = workload({"repeat 700 step", "async-begin 0 30 send 1", "on worker",
                              "slowly 300 step", "async-end 0 30 send 1", "join", "mark 0 30 now"});
  REQUIRE(program.wait() == 0);
  const Labels gpu{{"device", "demo-intel-gpu"}};
  REQUIRE(eventually([&] {
    const Scrape page = daemon->scrape();
    return page.sum(completed, {{"device", "host"}}) == 1001 &&
           page.sum("accelstat_device_executions_total", gpu) > 10;
  }));
  REQUIRE(daemon->reaches(0, "accelstat_probe_connections"));  // its last spans have been read
  REQUIRE(GpuMachine::control(*daemon, {"stop"}).status == 0);
  const Scrape page = daemon->scrape();
  daemon.reset();

  const TimelineFiles files{out.path()};
  CHECK(files.files > 5);
  CHECK(files.closed_files == files.files);
  CHECK(page.sum("accelstat_timeline_events_total", {{"outcome", "dropped"}}) == 0);
  CHECK(files.select("range").size() == 1000);
  CHECK(files.select("marker").size() == 1);
  CHECK(files.nanoseconds("range") + files.nanoseconds("async_range") ==
        std::llround(page.sum(seconds, {{"device", "host"}}) * 1e9));
  CHECK(files.select("submission").size() == page.sum("accelstat_device_executions_total", gpu));
  CHECK(files.select("dispatch").size() ==
        page.sum("accelstat_device_executions_total", {{"device", "demo-amd-gpu"}}));
  const Labels card{{"device", "demo-bluefield"}};
  CHECK(files.select("execution").size() == page.sum("accelstat_device_executions_total", card));
  CHECK(files.nanoseconds("execution") ==
        std::llround(page.sum("accelstat_device_busy_seconds_total", card) * 1e9));
  for (const char* category : {"execution", "range", "submission"}) {
    const TimelineEvent event = files.select(category).at(0);
    CHECK(event.start_ns + 60'000'000'000 > began_ns);
    CHECK(event.start_ns < nanoseconds_of(Clock::now()) + 5'000'000'000);
  }
  CHECK_THAT(files.select("execution").at(0).process_name,
             has("packet_filter 0 on demo-bluefield"));
}

TEST_CASE_METHOD(ProbeMachine, "timeline: a probe's dispatches are on the machine's clock") {
  const Platform platform = GENERATE(rocm, cuda);
  const TempDir out;
  start_daemon(timeline_flags(out));
  const std::uint64_t began_ns = nanoseconds_of(Clock::now());
  // It lives until the daemon has looked up its thread.
  const Process program = workload(platform, "launch worker 0 1 2500 600 1 await {}/end");
  REQUIRE(daemon->reaches(600, "accelstat_timeline_events_total", {{"outcome", "written"}}));
  CHECK(daemon->reaches(600, kernels));
  const TimelineFiles files{out.path()};
  CHECK(files.nanoseconds("dispatch") == 600UL * 2500);
  const TimelineEvent first = files.events.at(0);
  CHECK(first.pid == program.pid());
  CHECK(first.arguments.at("device") == platform.first_gpu);
  CHECK((first.start_ns > began_ns && first.start_ns < nanoseconds_of(Clock::now())));
}

TEST_CASE_METHOD(RangesMachine, "timeline: on a full disk every event is written or counted") {
  if (lacks(
          keep_mounts_private() && ::mount("none", out.path().c_str(), "tmpfs", 0, "size=64k") == 0,
          "root, to mount a small disk"))
    return;
  start_daemon(
      {"--timeline.file=" + (out / "timeline.json").native(), "--timeline.flush-every=100"});
  const Process program = workload({"repeat 5000 step"});
  CHECK(daemon->reaches(5000, completed));
  CHECK(daemon->reaches(5000, "accelstat_timeline_events_total"));
  const double written =
      daemon->scrape().sum("accelstat_timeline_events_total", {{"outcome", "written"}});
  CHECK((written > 0 && written < 1000));
  CHECK(TimelineFiles{out.path()}.events.size() == written);
  CHECK_NOTHROW(daemon->process.wait_for_log("No space left"));
  daemon.reset();
  ::umount2(out.path().c_str(), MNT_DETACH);
}

TEST_CASE("timeline: a wrong path is told, keeps no metric down, and is tried again") {
  const TempDir folder;
  const Daemon daemon{{"--demo", "--timeline.file", folder / "no/t.json"}};
  CHECK_THAT(daemon.process.err(), has("no/t.json: No such file"));
  fs::create_directory(folder / "no");
  CHECK(eventually([&] {
    return daemon.scrape().sum("accelstat_timeline_events_total", {{"outcome", "written"}}) > 0;
  }));
}

}  // namespace
}  // namespace accelstat::test
