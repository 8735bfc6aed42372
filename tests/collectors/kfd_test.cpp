#include <cmath>
#include <random>

#include "collectors/amd/kfd/collector.hpp"
#include "collectors/drm/fdinfo/collector.hpp"
#include "tests/support/kfd_folders.hpp"
#include "tests/support/must.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// An AMD GPU under `fdinfo` and `kfd`, polled each second of a clock that the test moves.
struct AmdGpu : Recording {
  static constexpr int kId = 500;
  static constexpr int kOtherGpu = 501;

  AmdGpu() {
    machine.plug(plugged);
    const Host host = machine.host();
    const host::Gpu gpu = host::find_gpus(host.sysfs).at(0);
    const auto scan = std::make_shared<host::DescriptorScan>(host.proc);
    state.processes.look_in(host.proc);
    graphics =
        fdinfo::make_offer({}, {gpu, host.proc, scan, std::make_shared<drm::JobHistory>()}).make();
    rocm = kfd::make_offer({}, {host, gpu, {kId}}).make();
    must(graphics->start(sink));
    must(rocm->start(sink));
    for (const std::uint64_t pid : {100, 200}) machine.spawn(pid, fmt::format("job{}", pid));
    poll(0);
    machine.spawn(300, "job300");
  }

  /// The firmware's percentage is an average of all work on the graphics core.
  void poll(int percent) {
    machine.set_attribute(plugged, "gpu_busy_percent", std::to_string(percent));
    time += 1s;
    begin_poll();
    must(graphics->read(sink));
    must(rocm->read(sink));
  }

  /// Pid 300 has drawn for so long in all.
  void draw(int milliseconds) {
    machine.open(300, 5, "/dev/dri/renderD128",
                 fmt::format("drm-driver:\tamdgpu\ndrm-client-id:\t7\ndrm-memory-vram:\t4 KiB\n"
                             "drm-engine-gfx:\t{}000000 ns\n",
                             milliseconds));
  }

  double shader(const std::string& pid) {
    return scrape().sum("accelstat_process_estimated_busy_seconds_total", {{"process_id", pid}});
  }

  TempDir folder;
  simulated::Machine machine{folder.path()};
  simulated::Machine::Gpu plugged{"0000:03:00.0", "amdgpu", 0, 0x1002, 0x74a1};
  KfdFolders kfd{machine.host().sysfs};
  std::unique_ptr<Collector> graphics;
  std::unique_ptr<Collector> rocm;
};

}  // namespace

TEST_CASE_METHOD(AmdGpu, "kfd: ROCm's processes are known on a GPU with no busy percentage") {
  kfd.add_queue(100, kId);
  fs::remove(host::find_gpus(machine.host().sysfs).at(0).folder / "gpu_busy_percent");
  must(rocm->read(sink));
  CHECK(sink.take_degradation());
  CHECK(state.processes.direct_submitters().contains(100));
}

TEST_CASE_METHOD(AmdGpu, "kfd: a lone process gets its bursts though few polls see its waves") {
  const int every = GENERATE(3, 1000);
  kfd.add_queue(100, kId);
  kfd.add_queue(200, kOtherGpu);
  kfd.open(200, kId);
  for (int second = 1; second <= 60; ++second) {
    kfd.occupy(100, kId, second % every == 0 ? 304 : 0);
    poll(30);
  }
  CHECK(shader("100") == 18);
  CHECK(total("estimated_busy_seconds") == 18);
  CHECK(scrape().sum("accelstat_engine_capacity", {{"engine", "shader"}}) == 1);
}

TEST_CASE_METHOD(AmdGpu, "kfd: processes in bursts get their shares and an idle one gets none") {
  for (const std::uint64_t pid : {100, 200, 300}) kfd.add_queue(pid, kId);
  std::mt19937 random{1};
  constexpr int kPolls = 2000;
  for (int second = 0; second < kPolls; ++second) {
    const auto instant = random() % 100;
    kfd.occupy(100, kId, instant < 30 ? 304 : 0);
    kfd.occupy(200, kId, instant >= 80 ? 40 : 0);
    poll(50);
  }
  must(rocm->stop(sink, Stop::request));
  CHECK(std::abs((shader("100") / (0.3 * kPolls)) - 1) < 0.1);
  CHECK(std::abs((shader("200") / (0.2 * kPolls)) - 1) < 0.1);
  CHECK(shader("300") + shader("unattributed") == 0);
  CHECK(total("estimated_busy_seconds") == 0.5 * kPolls);
}

TEST_CASE_METHOD(AmdGpu, "kfd: the last work of a process that ends is its own") {
  for (const std::uint64_t pid : {100, 200}) kfd.add_queue(pid, kId);
  kfd.occupy(100, kId, 304);
  poll(100);
  kfd.occupy(100, kId, 0);
  poll(50);
  kfd.close(100);
  machine.end(100);
  poll(25);
  CHECK(scrape().sum("accelstat_process_estimated_busy_seconds_total",
                     {{"process_name", "job100"}}) == 1.75);
  poll(50);
  CHECK(shader("200") == 0.5);
}

TEST_CASE_METHOD(AmdGpu, "kfd: an idle process is not billed for waves that no poll saw") {
  for (const std::uint64_t pid : {100, 200}) kfd.add_queue(pid, kId);
  const int polls = GENERATE(5, 15);
  for (int second = 0; second < polls; ++second) poll(20);
  kfd.close(200);
  machine.end(200);
  poll(0);
  CHECK(shader("100") == 0);
  CHECK(shader("unattributed") == polls / 5.0);
}

TEST_CASE_METHOD(AmdGpu, "kfd: a process that ends takes nothing from one that runs") {
  for (const std::uint64_t pid : {100, 200}) kfd.add_queue(pid, kId);
  kfd.occupy(100, kId, 304);
  poll(100);
  kfd.occupy(100, kId, 0);
  poll(0);
  kfd.close(100);
  machine.end(100);
  kfd.occupy(200, kId, 304);
  poll(100);
  CHECK(shader("200") == 1);
  CHECK(total("estimated_busy_seconds") == 2);
}

TEST_CASE_METHOD(AmdGpu, "kfd: a Radeon's time goes to those with a compute queue on it") {
  kfd.has_occupancy = false;
  kfd.add_queue(100, kId);
  kfd.add_queue(200, kOtherGpu);
  kfd.add_queue(200, kId, KfdFolders::kCopyQueue);
  poll(80);
  CHECK(shader("100") == 0.8);
  CHECK(warnings.empty());

  kfd.add_queue(200, kId);
  poll(40);
  CHECK(shader("100") == 1);
  CHECK(shader("200") == 0.2);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], has("cu_occupancy") && has("equally"));
}

TEST_CASE_METHOD(AmdGpu, "kfd: graphics time is not counted again as shader") {
  kfd.has_occupancy = GENERATE(true, false);
  int drawn = 0;
  for (int second = 0; second < 10; ++second) {
    draw(drawn += 750);
    poll(80);
  }
  CHECK(total("busy_seconds") == 7.5);
  CHECK(total("estimated_busy_seconds") == 0);

  // The firmware's average runs a little behind the scheduler's times.
  kfd.add_queue(100, kId);
  for (int second = 0; second < 10; ++second) {
    draw(drawn += second % 2 == 0 ? 800 : 200);
    poll(75);
  }
  CHECK(shader("100") == 2.5);
  CHECK(total("estimated_busy_seconds") == 2.5);
}

TEST_CASE_METHOD(AmdGpu, "kfd: a ROCm process's idle client is read seldom and loses no time") {
  kfd.add_queue(300, kId);
  machine.open(300, 5, "/dev/dri/renderD128",
               "drm-driver:\tamdgpu\ndrm-client-id:\t7\ndrm-memory-vram:\t4 KiB\n");
  for (int second = 0; second < 100; ++second) poll(0);
  // Each read of this text is counted as an error.
  machine.open(300, 5, "/dev/dri/renderD128", "drm-client-id:\tnone\n");
  poll(0);
  CHECK(scrape().sum("accelstat_collector_errors_total") == 0);
  draw(500);
  for (int second = 0; second < 10; ++second) poll(0);
  CHECK(total("busy_seconds") == 0.5);
}

TEST_CASE_METHOD(AmdGpu, "kfd: time that no queue explains is unattributed") {
  kfd.open(100, kId);
  poll(50);
  CHECK(shader("unattributed") == 0.5);
}

}  // namespace accelstat::test
