#include "collectors/drm/fdinfo/clients.hpp"
#include "collectors/drm/fdinfo/collector.hpp"
#include "collectors/drm/fdinfo/timer_rate.hpp"
#include "collectors/simulated/machine.hpp"
#include "tests/support/files.hpp"
#include "tests/support/must.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;

/// One GPU's collector, on a clock that the test moves.
struct Clients : Recording {
  explicit Clients(const std::string& driver = "i915") : gpu{.driver = driver} {
    machine.plug(gpu);
  }

  void set(std::uint64_t pid, int descriptor, std::uint64_t client, const std::string& lines) {
    machine.open(pid, descriptor, "/dev/dri/renderD128",
                 fmt::format("pos:\t0\ndrm-driver:\t{}\ndrm-client-id:\t{}\ndrm-pdev:\t{}\n{}",
                             gpu.driver, client, gpu.address, lines));
  }
  void set(std::uint64_t pid, int descriptor, std::uint64_t client, std::uint64_t seconds) {
    set(pid, descriptor, client, fmt::format("drm-engine-render:\t{} ns\n", seconds * kSecond));
  }

  void poll(int times = 1) {
    if (!collector) {
      collector = fdinfo::make_offer({}, {host::find_gpus(machine.host().sysfs).at(0), proc,
                                          std::make_shared<host::DescriptorScan>(proc), history})
                      .make();
      state.processes.look_in(proc);
    }
    for (; times > 0; --times, time += 1s) {
      must(collector->start(sink));
      begin_poll();
      must(collector->read(sink));
    }
  }

  double busy(const std::string& pid) {
    return scrape().sum("accelstat_process_busy_seconds_total", {{"process_id", pid}});
  }

  TempDir folder;
  simulated::Machine machine{folder.path()};
  simulated::Machine::Gpu gpu;
  std::shared_ptr<host::Proc> proc = machine.host().proc;
  std::shared_ptr<drm::JobHistory> history = std::make_shared<drm::JobHistory>();
  std::unique_ptr<Collector> collector;
};

}  // namespace

TEST_CASE_METHOD(Clients, "fdinfo: older clients are a baseline and newer ones count from zero") {
  machine.spawn(10, "old");
  set(10, 5, 1, 500);
  poll();
  set(10, 5, 1, 501);
  machine.spawn(20, "new) (x");
  set(20, 5, 2, 3);
  poll();
  CHECK(busy("10") == 1);
  CHECK(scrape().sum("accelstat_process_busy_seconds_total",
                     {{"process_name", "new) (x"}, {"engine", "render"}}) == 3);

  SECTION("one that the first poll missed is known by its lower id") {
    machine.spawn(30, "receiver");
    set(30, 5, 0, 20);
    poll();
    CHECK(total("busy_seconds") == 4);
  }
  SECTION("what is done during a stop does not count") {
    must(collector->stop(sink, Stop::request));
    set(10, 5, 1, 600);
    set(10, 6, 3, 600);
    poll(30);
    CHECK(total("busy_seconds") == 4);
  }
  SECTION("what is done during a failure does") {
    must(collector->stop(sink, Stop::failure));
    set(10, 5, 1, 600);
    poll();
    CHECK(busy("10") == 100);
  }
}

TEST_CASE_METHOD(Clients, "fdinfo: a child that only held a client is named when it first works") {
  machine.spawn(10, "launcher");
  machine.spawn(20, "launcher");
  for (const std::uint64_t seconds : {0, 1}) {
    for (const std::uint64_t pid : {10, 20}) set(pid, 5, 1, seconds);
    set(20, 6, 2, 0);
    poll();
  }
  write_file(machine.host().procfs / "20/cgroup", "0::/system.slice/job.service\n");
  set(20, 6, 2, 3);
  poll();
  CHECK(scrape().sum("accelstat_workload_busy_seconds_total", {{"unit", "job.service"}}) == 3);
}

TEST_CASE_METHOD(Clients,
                 "fdinfo: a process that is stuck at the first poll still has a baseline") {
  machine.spawn(10, "old");
  set(10, 5, 1, 500);
  std::promise<void> unstick;
  std::ignore = proc->ask(
      10, [until = unstick.get_future().share()](const fs::path&, std::uint64_t) { until.wait(); });
  poll();
  unstick.set_value();
  std::uint64_t seconds = 500;
  REQUIRE(eventually([&] {
    set(10, 5, 1, ++seconds);
    poll();
    return total("busy_seconds") > 0;
  }));
  CHECK(total("busy_seconds") == 1);
}

TEST_CASE_METHOD(Clients, "fdinfo: a client counts once through dup and fork and passing") {
  machine.spawn(5, "systemd-logind");
  poll();
  const auto set_all = [&](const std::vector<host::OpenDescriptor>& holders,
                           std::uint64_t seconds) {
    for (const auto& [pid, descriptor] : holders) {
      set(pid, static_cast<int>(descriptor), 7, seconds);
    }
  };
  machine.spawn(30, "parent");
  machine.spawn(20, "child");
  set_all({{5, 9}, {30, 5}, {30, 6}, {20, 5}}, 2);
  poll(30);
  CHECK(total("busy_seconds") == 2);
  CHECK(busy("30") == 2);

  history->note_submission(20, time);
  set_all({{5, 9}, {30, 5}, {30, 6}, {20, 5}}, 3);
  poll();
  CHECK(busy("20") == 1);

  // The child opens the GPU anew, and gets the same descriptor.
  set(20, 5, 8, 0);
  poll();
  set(20, 5, 8, 10);
  poll();
  CHECK(busy("20") == 11);

  // In a socket's queue, it belongs to no process.
  machine.close(5, 9);
  machine.end(20);
  machine.end(30);
  const bool is_forgotten = GENERATE(false, true);
  poll(is_forgotten ? 200 : 10);
  machine.spawn(40, "receiver");
  set(40, 3, 7, 5);
  poll();
  CHECK(total("busy_seconds") == (is_forgotten ? 13 : 15));
}

TEST_CASE_METHOD(Clients,
                 "fdinfo: a value that steps back is held and an impossible one is dropped") {
  machine.spawn(10, "app");
  std::vector<double> totals;
  for (const std::uint64_t seconds : std::vector<std::uint64_t>{0, 5, 3, 4, 6, UINT64_MAX / kSecond,
                                                                7, 3000, 8, 5000, 5000, 5001}) {
    set(10, 5, 1, seconds);
    poll();
    totals.push_back(busy("10"));
  }
  CHECK(totals == std::vector<double>{0, 5, 5, 5, 6, 6, 7, 7, 8, 8, 8, 9});
  CHECK(scrape().sum("accelstat_collector_losses_total", {{"reason", "implausible"}}) == 3);

  set(10, 5, 1, "drm-engine-render:\tmuch\n");
  poll(2);
  CHECK(scrape().sum("accelstat_collector_errors_total", {{"reason", "corrupt"}}) == 2);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], has("proc/10/fdinfo/5: line 5: drm-engine-render"));
}

TEST_CASE_METHOD(Clients, "fdinfo: a new client of any long-running process is seen within 30 s") {
  for (std::uint64_t pid = 100; pid < 201; ++pid) machine.spawn(pid, "old");
  poll(GENERATE(1, 13, 200));
  for (std::uint64_t pid = 100; pid < 201; ++pid) set(pid, 5, pid, 1);
  poll();
  CHECK(total("busy_seconds") < 10);  // each poll looks at only a few
  history->note_submission(150, time);
  poll();
  CHECK(busy("150") == 1);
  poll(27);
  CHECK(total("busy_seconds") == 101);

  set(150, 6, 1000, 1);
  history->note_submission(150, time);
  poll(5);
  CHECK(busy("150") == 2);
}

TEST_CASE_METHOD(Clients, "fdinfo: a new inode number alone does not make a process new") {
  for (std::uint64_t pid = 100; pid < 201; ++pid) machine.spawn(pid, "old");
  poll();
  // As when the kernel has reclaimed its cache of /proc.
  fs::rename(machine.host().procfs, folder / "reclaimed");
  fs::copy(folder / "reclaimed", machine.host().procfs, fs::copy_options::recursive);
  for (std::uint64_t pid = 100; pid < 201; ++pid) set(pid, 5, pid, 1);
  poll();
  CHECK(total("busy_seconds") < 10);
}

TEST_CASE_METHOD(
    Clients, "fdinfo: a pid's next owner gets its own series and the old one lingers and goes") {
  ledger.configure({.limit = 1000, .linger = 1min});
  poll();
  machine.spawn(10, "first");
  set(10, 5, 1, 2);
  poll(200);
  machine.end(10);
  machine.spawn(10, "second");
  set(10, 5, 2, 3);
  poll();
  CHECK(scrape().sum("accelstat_process_busy_seconds_total", {{"process_name", "first"}}) == 2);
  CHECK(scrape().sum("accelstat_process_busy_seconds_total", {{"process_name", "second"}}) == 3);
  machine.end(10);
  poll(70);
  CHECK(scrape().count("accelstat_process_busy_seconds_total") == 0);
}

TEST_CASE(
    "fdinfo: cycles count where they are real and an unused engine of amdgpu counts from zero") {
  Clients gpu{GENERATE("amdgpu", "panfrost")};
  gpu.machine.spawn(10, "app");
  gpu.set(10, 5, 1, "");  // amdgpu could not take its lock
  gpu.poll();
  gpu.set(10, 5, 1,
          "drm-memory-gtt:\t0 KiB\ndrm-engine-dec:\t1 ns\ndrm-engine-gpu:\t10 "
          "ns\ndrm-cycles-gpu:\t100\n");
  gpu.poll();
  gpu.set(10, 5, 1,
          "drm-engine-dec:\t1 ns\ndrm-engine-enc:\t4000000000 ns\ndrm-engine-gpu:\t10 "
          "ns\ndrm-cycles-gpu:\t175\n");
  gpu.poll();
  const Scrape page = gpu.scrape();
  CHECK(page.select("accelstat_device_cycles_total") ==
        std::map<Labels, double>{{{{"device", "gpu"}, {"engine", "gpu"}}, 75}});
  CHECK(page.sum("accelstat_device_busy_seconds_total", {{"engine", "video"}}) ==
        (gpu.gpu.driver == "amdgpu" ? 4 : 0));
  CHECK(page.sum("accelstat_engine_capacity", {{"engine", "video"}}) == 1);
}

TEST_CASE("fdinfo: xe's ticks become seconds and an idle xe is left to fall asleep") {
  Clients xe{"xe"};
  const std::uint64_t hertz = GENERATE(19'200'000, 25'000'000, 30'000'000);
  xe.machine.set_attribute(xe.gpu, "power/control", "auto");
  xe.poll();
  xe.machine.spawn(10, "app");
  const auto poll_with = [&](std::uint64_t busy_seconds) {
    xe.set(
        10, 5, 1,
        fmt::format("drm-cycles-ccs:\t{}\ndrm-total-cycles-ccs:\t{}\ndrm-engine-capacity-ccs:\t4\n",
                    busy_seconds * hertz, xe.time.time_since_epoch() / 1s * hertz));
    xe.poll();
    return xe.busy("10");
  };
  CHECK(poll_with(2) == 0);
  CHECK(poll_with(5) == 5);
  CHECK(xe.scrape().count("accelstat_device_cycles_total") == 0);
  CHECK(xe.scrape().sum("accelstat_engine_capacity", {{"engine", "compute"}}) == 4);
  CHECK(xe.scrape().sum("accelstat_timer_frequency_hertz") == hertz);

  CHECK(poll_with(5) == 5);
  CHECK(poll_with(6) == 5);
  xe.history->note_submission(10, xe.time);
  CHECK(poll_with(6) == 6);
}

TEST_CASE("fdinfo: xe's rate is not measured across a sleep") {
  Clients xe{"xe"};
  xe.poll();
  xe.machine.spawn(10, "app");
  for (const std::uint64_t ticks : {0, 6'400'000, 25'600'000}) {
    xe.machine.set_attribute(xe.gpu, "power/runtime_suspended_time", ticks == 0 ? "0" : "667");
    xe.set(10, 5, 1, fmt::format("drm-cycles-rcs:\t19200000\ndrm-total-cycles-rcs:\t{}\n", ticks));
    xe.poll();
  }
  CHECK(xe.busy("10") == 1);
}

TEST_CASE("fdinfo: a timer with no likely rate does not keep the GPU awake") {
  Clients xe{"xe"};
  xe.machine.set_attribute(xe.gpu, "power/control", "auto");
  xe.poll();
  xe.machine.spawn(10, "app");
  // The clock is read before and after each read of a client.
  const auto clock_reads_with = [&](int ticks) {
    xe.set(10, 5, 1, fmt::format("drm-cycles-rcs:\t{0}\ndrm-total-cycles-rcs:\t{0}\n", ticks));
    xe.clock_reads = 0;
    xe.poll();
    return xe.clock_reads;
  };
  const int searching = clock_reads_with(100);
  CHECK(clock_reads_with(200) == searching - 16);
  xe.time += 1min;
  CHECK(clock_reads_with(300) == searching);
  CHECK(clock_reads_with(300) == searching - 16);
  CHECK(clock_reads_with(300) == searching - 18);  // it was idle, and so has its rest
}

TEST_CASE("fdinfo: a GPU that sleeps between frames is read all the same") {
  Clients mali{"panfrost"};
  mali.machine.set_attribute(mali.gpu, "power/runtime_status", "suspended");
  mali.poll();
  mali.machine.spawn(10, "app");
  mali.set(10, 5, 1, 2);
  mali.poll();
  CHECK(mali.busy("10") == 2);
}

TEST_CASE("fdinfo: the timer's rate is a crystal's and is not taken from a slow read") {
  fdinfo::TimerRate rate;
  const Time start{1h};
  rate.observe(0, start, start + 100ms);
  rate.observe(19'200'000, start + 1s, start + 1s);
  CHECK(rate.kilohertz() == 0);
  rate.observe(384'000'000, start + 20s, start + 20s);
  CHECK(rate.kilohertz() == 19'200);
}

TEST_CASE_METHOD(Clients,
                 "fdinfo: a suspended GPU is not read and its older clients stay a baseline") {
  machine.set_attribute(gpu, "power/runtime_status", "suspended");
  machine.spawn(10, "old");
  set(10, 5, 1, "drm-engine-render:\tread while asleep\n");
  poll(3);
  CHECK(warnings.empty());
  set(10, 5, 1, 500);
  machine.spawn(20, "new");
  set(20, 5, 2, 1);
  machine.set_attribute(gpu, "power/runtime_status", "active");
  poll();
  CHECK(total("busy_seconds") == 1);
}

TEST_CASE_METHOD(Clients, "fdinfo: refused reads are counted and the remedy is told once") {
  for (const std::uint64_t pid : {10, 11}) {
    machine.spawn(pid, "private");
    fs::permissions(folder / fmt::format("proc/{}/fd", pid), fs::perms::none);
  }
  fs::permissions(folder.path(), fs::perms::all);
  poll(0);  // finds the GPU, which under qemu-user leads through a folder of root's
  const bool is_root = ::geteuid() == 0;
  REQUIRE((!is_root || ::seteuid(65534) == 0));
  poll(60);
  REQUIRE((!is_root || ::seteuid(0) == 0));
  for (const char* name : {"proc/10/fd", "proc/11/fd"}) {
    fs::permissions(folder / name, fs::perms::owner_all);
  }
  CHECK(scrape().sum("accelstat_collector_errors_total", {{"reason", "denied"}}) >= 4);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], has("CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"));
}

TEST_CASE("fdinfo: a driver that gives no times is unsupported until it does") {
  const auto [driver, text, remedy] = GENERATE(table<std::string, std::string, std::string>({
      {"amdgpu", "pos:\t0\npdev:\t0000:00:02.0\npasid:\t32790\ngfx0:\t64.25%\n", "Linux 6.1"},
      {"intel_vpu", "pos:\t0\nflags:\t02100002\nmnt_id:\t24\nino:\t7\n", "npu"},
      {"i915", "drm-driver:\ti915\ndrm-client-id:\t1\n", "GuC"},
      {"panfrost", "drm-driver:\tpanfrost\ndrm-client-id:\t1\ndrm-total-memory:\t4 KiB\n",
       "0000:00:02.0/profiling"},
      {"nouveau", "pos:\t0\n", "jobs"},
  }));
  Clients gpu{driver};
  gpu.poll();
  CHECK_FALSE(gpu.sink.take_degradation());

  gpu.machine.spawn(10, "app");
  gpu.machine.open(10, 5, "/dev/dri/renderD128", text);
  gpu.poll();
  const auto blind = gpu.sink.take_degradation();
  REQUIRE(blind);
  CHECK(blind->reason == Reason::unsupported);
  CHECK_THAT(blind->message, has(remedy));
  gpu.machine.end(10);
  gpu.poll();
  CHECK(gpu.sink.take_degradation());

  gpu.machine.spawn(11, "app");
  gpu.set(11, 5, 2, 1);
  gpu.poll();
  CHECK_FALSE(gpu.sink.take_degradation());
  CHECK(gpu.busy("11") == 1);
}

TEST_CASE("fdinfo: an idle amdgpu client and a reused descriptor are no sign of such a driver") {
  Clients gpu{"amdgpu"};
  gpu.machine.spawn(10, "app");
  gpu.set(10, 5, 1, GENERATE("", "drm-memory-vram:\t4 KiB\n"));
  gpu.poll(200);
  gpu.machine.close(10, 5);
  gpu.machine.open(10, 5, "/var/log/app.log", "pos:\t0\n");
  gpu.poll();
  CHECK_FALSE(gpu.sink.take_degradation());
}

TEST_CASE("fdinfo: a node that is opened with O_PATH is no sign of such a driver") {
  Clients gpu{"i915"};
  gpu.machine.spawn(10, "app");
  gpu.machine.open(10, 5, "/dev/dri/renderD128", "pos:\t0\nflags:\t012000000\nmnt_id:\t24\n");
  gpu.poll();
  CHECK_FALSE(gpu.sink.take_degradation());
}

TEST_CASE("fdinfo: the clients of an Instinct's other partitions count for their GPU") {
  Clients gpu{"amdgpu"};
  gpu.machine.add_node(GENERATE("platform/amdgpu_xcp.0", "platform/amdgpu_xcp_0"), "renderD129");
  gpu.machine.add_node("platform/amdgpu_xcp_7", "renderD137");
  gpu.poll();
  const auto decode = [&](std::uint64_t pid, const char* node, const std::string& address) {
    gpu.machine.spawn(pid, "decoder");
    gpu.machine.open(pid, 5, fmt::format("/dev/dri/{}", node),
                     fmt::format("drm-driver:\tamdgpu\ndrm-client-id:\t{}\ndrm-pdev:\t{}\n"
                                 "drm-engine-dec:\t500000000 ns\n",
                                 pid, address));
  };
  decode(501, "renderD128", gpu.gpu.address);
  decode(502, "renderD129", gpu.gpu.address);
  decode(503, "renderD137", "0000:27:00.0");
  gpu.poll();
  CHECK(gpu.busy("501") == 0.5);
  CHECK(gpu.busy("502") == 0.5);
  CHECK(gpu.total("busy_seconds") == 1);
}

TEST_CASE_METHOD(Clients, "fdinfo: a process counts on after its first thread has exited") {
  poll();
  machine.spawn(700, "app", "/system.slice/app.service");
  machine.spawn_thread(700, 701, "worker");
  const bool is_known = GENERATE(false, true);
  if (is_known) {
    set(700, 7, 1, 0);
    poll(200);
  }
  set(700, 7, 1, 1);
  machine.end_first_thread(700, 701);
  poll();
  CHECK(busy("700") == 1);
  CHECK(scrape().sum("accelstat_workload_busy_seconds_total", {{"unit", "app.service"}}) == 1);
}

}  // namespace accelstat::test
