#include <sys/socket.h>

#include <cmath>
#include <csignal>
#include <list>

#include "collectors/host/proc/tasks.hpp"
#include "common/base/unix_socket.hpp"
#include "tests/e2e/ranges_machine.hpp"
#include "tests/support/mounts.hpp"
#include "tests/support/timeline.hpp"

namespace accelstat::test {
namespace {

TEST_CASE_METHOD(RangesMachine, "ranges: each counts for its thread and tag as in the file") {
  start_daemon();
  Process program = workload(
      {"begin 2 30 frame 17", R"(range 2 10 a\x22\x0a\xff)", "sleep 5", "end 2 30 frame",
       "mark 1 30 now", "throw 0 30 thrown", "async-begin 4 30 send 1", "async-begin 4 30 send 2",
       "async-begin 4 30 send 2", "on worker", "repeat 1000 step", "async-end 4 30 send 1",
       "async-end 4 30 send 2", "range 31 30 own", await("seen"), "join"},
      {to_file});
  REQUIRE(daemon->reaches(1006, completed));
  const std::string pid = std::to_string(program.pid());
  const std::string worker = ProbeMachine::thread_id(program.pid(), "worker");
  touch("seen");
  REQUIRE(program.wait() == 0);
  CHECK(program.err().empty());

  const Scrape page = daemon->scrape();
  CHECK(page.sum(completed,
                 {{"device", "host"}, {"process_id", pid}, {"process_name", "ranges_workload"}}) ==
        1006);
  CHECK(page.sum(completed, {{"thread_id", worker},
                             {"thread_name", "worker"},
                             {"channel", "default"},
                             {"tag", "step"}}) == 1000);
  CHECK(page.sum(completed,
                 {{"thread_id", pid}, {"channel", "camera"}, {"tag", "a\"\n\xef\xbf\xbd"}}) == 1);
  CHECK(page.sum(completed, {{"channel", "31"}}) == 1);
  CHECK_FALSE(page.select(completed, {{"tag", "send"}}).begin()->first.contains("thread_id"));
  CHECK(page.sum(seconds, {{"tag", "frame"}}) >= 0.005);
  CHECK(page.sum(ProbeMachine::losses) == 0);

  const TimelineFiles file{out.path()};
  CHECK(file.closed_files == 1);
  CHECK(file.select("range").size() == 1004);
  CHECK(file.select("marker", "now").size() == 1);
  CHECK(file.select("range", "step").at(0).thread_name == "worker");
  CHECK(file.select("range", "frame").at(0).arguments == Labels{{"channel", "camera"},
                                                                {"payload", "17"},
                                                                {"function", "operator()"},
                                                                {"device_name", "CPU"},
                                                                {"level", "30"}});
  CHECK(file.select("range", "own").at(0).arguments.at("device_name") == "DLA");
  CHECK(file.nanoseconds("range") + file.nanoseconds("async_range") ==
        std::llround(page.sum(seconds) * 1e9));
}

TEST_CASE_METHOD(RangesMachine,
                 "ranges: the filter comes from the environment and then from code") {
  const auto kept = [&](const Words& before, Words settings) {
    Words commands = before;
    commands.insert(commands.end(), {"range 0 10 a", "range 2 30 b", "range 2 31 c",
                                     "range 14 100 d", "range 32 10 e"});
    const TempDir files;
    settings.push_back("FILE=" + (files / "f.json").native());
    Process program = workload(commands, settings);
    REQUIRE(program.wait() == 0);
    std::string tags;
    for (const TimelineEvent& event : TimelineFiles{files.path()}.events) tags += event.name;
    return tags + program.out() + program.err();
  };
  CHECK(kept({}, {}) == "ab");
  CHECK(kept({}, {"LEVEL=100"}) == "abcd");
  CHECK(kept({}, {"LEVEL=0"}).empty());
  CHECK(kept({}, {"BACKENDS=none"}).empty());
  CHECK(kept({}, {"LEVEL=100", "CHANNELS=Camera,14"}) == "bcd");
  CHECK(kept({}, {"CHANNELS=0x1"}) == "a");
  CHECK(kept({"filter 0x4 50"}, {"CHANNELS=none"}) == "bc");
  CHECK(kept({"set level 10"}, {}) == "aset\n");
  CHECK(kept({"set colour red"}, {}) == "abthere is no setting \"colour\"\n");
  CHECK_THAT(kept({"range 0 10 z", "set file x"}, {}), has("zabonly channels and level"));
  CHECK(kept({}, {"LEVEL=high"}) ==
        "abaccelstat: ACCELSTAT_RANGES_LEVEL is ignored: expected a number from 0 to 100, but got "
        "\"high\"\n");
}

TEST_CASE_METHOD(RangesMachine, "ranges: unmatched ends are counted and open ranges are bounded") {
  start_daemon();
  Process program =
      workload({"end 0 30 never", "async-end 0 30 never 1", "begin 0 30 outer", "begin 0 30 inner",
                "end 0 30 outer", "end 0 30 inner", "on leaker", "leak 300 deep", "join",
                "leak-async 5000 lost", "tags 1500 t", "begin 0 30 late", "end 0 30 late"});
  REQUIRE(program.wait() == 0);
  CHECK(daemon->reaches(1503, completed));
  CHECK(loses(3, "unmatched_end"));
  CHECK(loses(300 + 5000, "unfinished"));
  CHECK(daemon->scrape().sum(completed, {{"tag", "overflow"}}) == 1503 - 1024);
}

TEST_CASE_METHOD(RangesMachine, "ranges: CUDA ranges take the stream's time and break no capture") {
  start_daemon();
  Process program =
      workload({"cuda-begin 5 30 early", "cuda-end 5 30 early", await("seen"), "queue 1000",
                "cuda-begin 5 30 gemm", "queue 250000", "cuda-end 5 30 gemm", "capture 1",
                "cuda-begin 5 30 graph", "cuda-end 5 30 graph", "flush", "capture 0", "events",
                "cuda-begin 5 30 gemm", "queue 500000", "cuda-end 5 30 gemm"},
               {to_file});
  REQUIRE(daemon->reaches(1, "accelstat_probe_connections"));  // it must live to be looked up
  touch("seen");
  REQUIRE(program.wait() == 0);
  CHECK(program.out() == "capture was 0\ncapture was 1\nlive events 0\n");
  CHECK(daemon->reaches(
      0.00075, seconds,
      {{"channel", "render"}, {"tag", "gemm"}, {"thread_id", std::to_string(program.pid())}}));
  CHECK(loses(2, "untimed"));
  CHECK(TimelineFiles{out.path()}.select("cuda_range").at(0).arguments.at("device_name") ==
        "GPU 1");
}

TEST_CASE_METHOD(RangesMachine, "ranges: memory and disk figures go with STARTUP or with all") {
  Process program = workload({"range 7 30 load", "queue 0", "range 0 30 work"},
                             {to_file, "MEMORY=all", "DISK=startup"});
  REQUIRE(program.wait() == 0);
  const TimelineFiles file{out.path()};
  const Labels load = file.select("range", "load").at(0).arguments;
  const Labels work = file.select("range", "work").at(0).arguments;
  CHECK(std::stoull(load.at("resident_bytes")) > 500'000);
  CHECK(load.contains("write_bytes_at_end") == fs::exists("/proc/self/io"));
  CHECK_FALSE(load.contains("gpu_free_bytes"));
  CHECK(work.at("gpu_free_bytes_at_end") == "4096");
  CHECK_FALSE(work.contains("read_bytes"));
}

TEST_CASE_METHOD(RangesMachine, "ranges: a forked child counts for itself in a file of its own") {
  if (has_sanitizer("thread")) return;  // TSan allows no thread in a threaded program's child
  start_daemon();
  Process program = workload({"repeat 3 before", "flush", "repeat 2 before", "fork",
                              "repeat 7 child", "sleep 200", "join", "repeat 1 after"},
                             {to_file});
  REQUIRE(program.wait() == 0);
  const std::string child = program.out().substr(6, program.out().size() - 7);
  CHECK(daemon->reaches(13, completed));
  CHECK(daemon->scrape().sum(completed, {{"process_id", child}}) == 7);
  CHECK(TimelineFiles{out / "ranges.json"}.events.size() == 6);
  CHECK(TimelineFiles{out / ("ranges-" + child + ".json")}.events.size() == 7);
}

TEST_CASE_METHOD(RangesMachine,
                 "ranges: a program outlives daemons and its own closing of descriptors") {
  Process program =
      workload({"repeat 5 unheard", "flush", "say alone", await("daemon"), "repeat 3 heard",
                "close-all", "flush", "say closed", await("again"), "repeat 4 heard"});
  REQUIRE(ProbeMachine::says(program, "alone"));
  start_daemon();
  REQUIRE(loses(5, "no_daemon"));
  touch("daemon");
  REQUIRE(ProbeMachine::says(program, "closed"));
  CHECK(daemon->reaches(3, completed));
  start_daemon();
  REQUIRE(daemon->reaches(1, "accelstat_probe_connections"));
  touch("again");
  CHECK(program.wait() == 0);
  CHECK(daemon->reaches(4, completed));
}

TEST_CASE_METHOD(RangesMachine, "ranges: a program ends with its own last thread") {
  if (has_sanitizer("thread")) return;  // TSan has a thread of its own that never ends
  start_daemon();
  Process program = workload({"on first", "repeat 2 step", "join", "sleep 400", "repeat 3 step",
                              "async-begin 0 30 open 1", "end-thread"},
                             {to_file});
  CHECK(program.wait() == 0);
  CHECK(program.err().empty());
  CHECK(daemon->reaches(5, completed));
  CHECK(loses(1, "unfinished"));
  CHECK(TimelineFiles{out.path()}.events.size() == 5);
}

TEST_CASE_METHOD(RangesMachine, "ranges: a daemon that came while the library rested counts") {
  Process program = workload({"on first", "repeat 2 unheard", "join", "sleep 500", "say alone",
                              await("daemon"), "repeat 3 heard"});
  REQUIRE(ProbeMachine::says(program, "alone"));
  start_daemon();
  touch("daemon");
  CHECK(program.wait() == 0);
  CHECK(daemon->reaches(3, completed, {{"tag", "heard"}}));
}

TEST_CASE_METHOD(RangesMachine, "ranges: an end that was filtered out invents no time") {
  start_daemon();
  Process program = workload({"async-begin 0 30 send 1", "filter 0 0", "async-end 0 30 send 1",
                              "filter 1 30", "async-end 0 30 send 1", "begin 0 30 at-exit"});
  REQUIRE(program.wait() == 0);
  CHECK(loses(2, "unfinished"));
  CHECK(loses(1, "unmatched_end"));
  CHECK(daemon->scrape().sum(completed) == 0);
}

TEST_CASE_METHOD(RangesMachine, "ranges: files rotate and open after SIGKILL") {
  Process program =
      workload({"slowly 400000 step"}, {to_file, "FILE_SIZE=64KiB", "FILES=3", "FLUSH_EVERY=50"});
  REQUIRE(eventually([&] { return fs::exists(out / "ranges.2.json"); }));
  std::this_thread::sleep_for(50ms);
  program.signal(SIGKILL);
  CHECK(program.wait() == 128 + SIGKILL);
  // It may have died between a file's creation and its first line.
  if (std::error_code absent; fs::is_empty(out / "ranges.json", absent))
    fs::remove(out / "ranges.json");
  const TimelineFiles files{out.path()};
  CHECK(files.files <= 3);
  CHECK(files.select("range", "step").size() > 300);
}

TEST_CASE_METHOD(RangesMachine, "ranges: losses that a dying daemon refused go to the next") {
  Descriptor listener = bind_at(folder / "probe.sock", SOCK_SEQPACKET, "socket").value();
  REQUIRE(::listen(listener.get(), 1) == 0);
  const Process program = workload({"repeat 1 first", "flush", "say connected", await("deaf"),
                                    "end 0 30 stray", "flush", "say refused", await("never")});
  REQUIRE(ProbeMachine::says(program, "connected"));
  const Descriptor dying{::accept(listener.get(), nullptr, nullptr)};
  listener = {};
  // Its sends now fail, and nothing warns it beforehand.
  REQUIRE(::shutdown(dying.get(), SHUT_RD) == 0);
  touch("deaf");
  REQUIRE(ProbeMachine::says(program, "refused"));
  start_daemon();
  CHECK(loses(1, "unmatched_end"));
}

TEST_CASE_METHOD(RangesMachine, "ranges: a file that cannot be written costs the counts nothing") {
  start_daemon();
  Process program = workload({"repeat 10 step"}, {"FILE=" + (out / "no/such.json").native()});
  CHECK(program.wait() == 0);
  CHECK_THAT(program.err(), has("no/such.json: No such file") && has("10 events were dropped"));
  CHECK(daemon->reaches(10, completed));
}

TEST_CASE_METHOD(RangesMachine, "ranges: an NVTX tool sees each event") {
  Process program =
      workload({"mark 1 30 now", "begin 0 30 a", "range 2 30 b", "range 2 90 filtered",
                "async-begin 4 30 c 9", "end 0 30 a", "async-end 4 30 c 9"},
               {}, {"NVTX_INJECTION64_PATH=" + gpu_stand_in("libnvtx-tool.so").native()});
  REQUIRE(program.wait() == 0);
  CHECK(program.out() ==
        "nvtx mark [latency] now\nnvtx push [default] a\nnvtx push [camera] b\nnvtx pop\nnvtx "
        "start [comm] c as 1\nnvtx pop\nnvtx end 1\n");
}

TEST_CASE_METHOD(RangesMachine, "ranges: an NVTX tool sees the end of a CUDA range at the limit") {
  Words script;
  for (int range = 0; range <= 4096; ++range)
    script.push_back(fmt::format("cuda-begin 5 30 r{}", range));
  Process program =
      workload(script, {}, {"NVTX_INJECTION64_PATH=" + gpu_stand_in("libnvtx-tool.so").native()});
  REQUIRE(program.wait() == 0);
  CHECK(program.out().ends_with("r4096 as 4097\nnvtx end 1\n"));
}

TEST_CASE_METHOD(RangesMachine, "ranges: markers in a real tracefs count once through a restart") {
  if (lacks(host::shows_host_pids("/proc"), "the host's pid namespace")) return;
  const fs::path tracefs = folder / "sys/kernel/tracing";
  fs::create_directories(tracefs);
  if (lacks(keep_mounts_private() && ::mount("nodev", tracefs.c_str(), "tracefs", 0, nullptr) == 0,
            "root, to mount tracefs"))
    return;
  const Words flags{"--path.sysfs=" + (folder / "sys").native()};
  start_daemon(flags);
  fs::path instance;
  for (const auto& link :
       fs::directory_iterator{fmt::format("/proc/{}/fd", daemon->process.pid())}) {
    std::error_code closed;
    if (const fs::path file = fs::read_symlink(link, closed); file.filename() == "free_buffer")
      instance = file.parent_path();
  }
  REQUIRE(instance.filename().native().starts_with("accelstat-ranges"));
  const std::string marker = "FTRACE=" + (instance / "trace_marker").native();
  {
    Process only =
        workload({"slowly 200 step", "async-begin 4 30 send 1", "on other", "async-end 4 30 send 1",
                  "sleep 300", "join", await("restart"), "range 2 30 again", await("end")},
                 {marker, "BACKENDS=ftrace"});
    Process both = workload({"slowly 100 twice", await("end")}, {marker});
    CHECK(daemon->reaches(301, completed));
    const Scrape page = daemon->scrape();
    CHECK(page.sum(completed, {{"thread_id", std::to_string(only.pid())}, {"tag", "step"}}) == 200);
    CHECK(page.sum(completed, {{"channel", "comm"}, {"tag", "send"}}) == 1);
    CHECK(page.sum(completed, {{"tag", "twice"}}) == 100);

    start_daemon(flags);
    touch("restart");
    CHECK(daemon->reaches(1, completed));
    touch("end");
    CHECK(only.wait() + both.wait() == 0);

    const Process filtered = workload({"async-begin 0 30 x 1", "filter 0 0", "sleep 1500",
                                       "filter 1 30", "async-begin 0 30 x 1", "async-end 0 30 x 1"},
                                      {marker, "BACKENDS=ftrace"});
    CHECK(daemon->reaches(2, completed, {{"tag", "x"}}));
    CHECK(daemon->scrape().sum("accelstat_ranges_seconds_total", {{"tag", "x"}}) < 1.5);
  }
  for (const char* text : {"B|1|open", "B|1|inner", "E"})
    std::ofstream{instance / "trace_marker"} << text;
  CHECK(daemon->reaches(1, completed, {{"tag", "inner"}}));
  const double before = daemon->scrape().sum(ProbeMachine::losses, {{"reason", "unfinished"}});
  CHECK(GpuMachine::control(*daemon, {"stop", "host"}).status == 0);
  CHECK(loses(before + 1, "unfinished"));
  CHECK_FALSE(fs::exists(instance));
  CHECK(GpuMachine::control(*daemon, {"start", "host"}).status == 0);
  CHECK(fs::exists(instance));
  daemon.reset();
  CHECK_FALSE(fs::exists(instance));
  ::umount2(tracefs.c_str(), MNT_DETACH);
}

}  // namespace
TEST_CASE_METHOD(RangesMachine,
                 "ranges: what a crowd of processes is refused is a loss of that name") {
  start_daemon({"--series.limit=100000"});
  // Under TSan, each process waits for a second at its exit.
  const auto [processes, at_once] =
      GENERATE(std::pair{has_sanitizer("thread") ? 50 : 1500, 10}, std::pair{300, 300});
  for (int begun = 0; begun < processes; begun += at_once) {
    std::list<Process> crowd;
    const Words script{"repeat 5 early", "say ready", await("go"), "repeat 5 late"};
    while (std::ssize(crowd) < at_once) crowd.emplace_back(command_of(script), launch_of());
    for (const Process& each : crowd) REQUIRE(ProbeMachine::says(each, "ready"));
    touch("go");
    for (Process& each : crowd) REQUIRE(each.wait() == 0);
  }
  double counted = 0;
  eventually([&, all = processes * 10] {
    const Scrape page = daemon->scrape();
    counted = page.sum(completed) + page.sum(ProbeMachine::losses, {{"reason", "refused"}});
    return counted == all;
  });
  CHECK(counted == processes * 10);
  CHECK(daemon->scrape().sum(ProbeMachine::losses, {{"reason", "no_daemon"}}) == 0);
  if (at_once == 300) CHECK(daemon->scrape().sum(ProbeMachine::losses) > 0);
}

}  // namespace accelstat::test
