// jobs and fdinfo on GPUs that are not Intel's, with the format files of real kernels.

#include <cmath>

#include "tests/e2e/gpu_machine.hpp"

namespace accelstat::test {
namespace {

const std::string thread_jobs = "accelstat_thread_executions_total";
const std::string busy = "accelstat_thread_estimated_busy_seconds_total";
const simulated::Machine::Gpu first{"0000:03:00.0", "amdgpu", 1, 0x1002, 0x744c};
const simulated::Machine::Gpu second{"0000:04:00.0", "amdgpu", 2, 0x1002, 0x744c};

struct Amd : GpuMachine {
  Amd() {
    files.plug(first);
    files.spawn(100, "game", "/system.slice/game.service");
    files.spawn_thread(100, 101, "render");
  }

  void load_driver(const std::string& kernel, const Words& systems) {
    for (const std::string& system : systems) {
      for (const auto& event :
           fs::directory_iterator{reference_data("tracing") / kernel / system}) {
        tracefs.add_event(system, contents(event.path() / "format"));
      }
    }
  }

  [[nodiscard]] bool is_on(const std::string& event) const {
    const fs::path file =
        folder / "machine/sys/kernel/tracing/instances/accelstat/events" / event / "enable";
    return fs::exists(file) && contents(file).starts_with('1');
  }

  /// A job of a millisecond, as Linux before 6.17 tells of it. Its times lie ahead, so that the
  /// reader has all its events before it passes on the first.
  void run_job(std::uint64_t tid = 101) {
    const Time start = next_start();
    const simulated::Tracefs::Values fence{{"fence", 0xffff888000001000}, {"name", "gfx_0.0.0"}};
    const simulated::Tracefs::Values own{{"context", 9U}, {"seqno", 1U}, {"timeline", "gfx_0.0.0"}};
    tracefs.emit("drm_sched_process_job", 1, start + 2ms, 0, fence);
    tracefs.emit("amdgpu_cs_ioctl", 0, start, tid, own);
    tracefs.emit("drm_sched_job", 0, start, tid, fence);
    tracefs.emit("drm_run_job", 0, start + 1ms, 2, fence);
  }

  Time next_start() { return last_start = std::max(last_start + 5ms, Clock::now() + 300ms); }

  simulated::Machine& files = machine.files();
  simulated::Tracefs& tracefs = machine.tracefs();
  Time last_start;
};

}  // namespace

TEST_CASE_METHOD(Amd,
                 "gpu: events are taken up as their driver comes and again after it is reloaded") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  const Daemon daemon{flags(), launch};
  CHECK(becomes(daemon, "jobs", "unsupported", first.address));
  int jobs = 0;
  // These two differ in their events' ids.
  for (const char* kernel : {"formats/debian-6.1", "formats/debian-6.12"}) {
    tracefs.remove_events("gpu_scheduler");
    load_driver(kernel, {"gpu_scheduler", "amdgpu", "dma_fence"});
    REQUIRE(eventually([&] {
      return is_on("gpu_scheduler/drm_sched_job") && is_on("gpu_scheduler/drm_run_job") &&
             is_on("gpu_scheduler/drm_sched_process_job") && !is_on("amdgpu/amdgpu_cs_ioctl");
    }));
    run_job();
    const Labels labels{{"device", first.address},
                        {"engine", "render"},
                        {"process_name", "game"},
                        {"thread_name", "render"}};
    CHECK(daemon.reaches(++jobs, thread_jobs, labels));
    CHECK(daemon.reaches(jobs / 1000.0, busy, labels));
  }
  CHECK(becomes(daemon, "jobs", "running", first.address));
  CHECK(daemon.scrape().count("accelstat_device_info",
                              {{"vendor", "amd"}, {"driver", "amdgpu"}, {"id_space", "host"}}) ==
        1);
  CHECK(daemon.scrape().count("accelstat_device_info", {{"device", "unknown"}}) == 0);

  CHECK(daemon.scrape().count("accelstat_workload_executions_total", {{"unit", "game.service"}}) ==
        1);

  tracefs.lose(0, 1154);
  run_job(555);
  CHECK(daemon.reaches(1154, "accelstat_collector_losses_total",
                       {{"device", first.address}, {"reason", "events"}}));
  CHECK(daemon.reaches(1, thread_jobs, {{"process_id", "unattributed"}, {"thread_id", "555"}}));
}

TEST_CASE_METHOD(Amd,
                 "gpu: two like GPUs are told apart only where the events name them (fault 17)") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  files.plug(second);
  const bool names_device = GENERATE(false, true);
  load_driver(names_device ? "formats/perfetto-6.17" : "formats/debian-6.12", {"gpu_scheduler"});
  load_driver("formats/debian-6.12", {"amdgpu"});
  const Daemon daemon{flags(), launch};
  REQUIRE(daemon.reaches(names_device ? 3 : 4, "accelstat_collector_up", {{"collector", "jobs"}}));
  CHECK(daemon.scrape().count("accelstat_device_info", {{"device", "unknown"}}) ==
        (names_device ? 0 : 1));
  CHECK(Client{daemon.address}.get("/-/ready").body == "Ready: 3 devices.\n");
  if (names_device) {
    const Time start = next_start();
    const simulated::Tracefs::Values job{{"fence_context", 1ULL << 40},
                                         {"fence_seqno", 7U},
                                         {"name", "sdma0"},
                                         {"dev", second.address}};
    tracefs.emit("drm_sched_job_queue", 0, start, 101, job);
    tracefs.emit("drm_sched_job_run", 1, start + 1ms, 2, job);
    tracefs.emit("drm_sched_job_done", 0, start + 2ms, 0, job);
  } else {
    run_job();
  }
  CHECK(daemon.reaches(0.001, busy, {{"device", names_device ? second.address : "unknown"}}));
  CHECK(daemon.scrape().sum(thread_jobs) == 1);

  // One client id on two GPUs is two clients.
  files.spawn(200, "both");
  for (const auto& gpu : {first, second}) {
    files.open(200, gpu.card + 3, fmt::format("/dev/dri/renderD{}", 128 + gpu.card),
               fmt::format("drm-driver:\tamdgpu\ndrm-client-id:\t7\ndrm-pdev:\t{}\ndrm-engine-gfx:"
                           "\t{}000000000 ns\n",
                           gpu.address, gpu.card));
  }
  for (const auto& gpu : {first, second}) {
    CHECK(daemon.reaches(gpu.card, "accelstat_process_busy_seconds_total",
                         {{"device", gpu.address}}));
  }
}

TEST_CASE_METHOD(Amd, "gpu: in another pid namespace jobs count and get no name (fault 9)") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  load_driver("formats/debian-6.12", {"gpu_scheduler", "amdgpu"});
  write_file(folder / "machine/proc/2/stat", contents(folder / "machine/proc/100/stat"));
  Daemon daemon{flags(), launch};
  REQUIRE(becomes(daemon, "jobs", "running", first.address));
  run_job();
  CHECK(daemon.reaches(1, thread_jobs, {{"process_id", "unattributed"}, {"thread_id", "101"}}));
  CHECK(daemon.scrape().count(thread_jobs, {{"thread_name", "render"}}) == 0);
  daemon.process.wait_for_log("use the host's pid namespace");
}

TEST_CASE_METHOD(Amd, "gpu: a bad format file and a missing tracefs are named") {
  tracefs.add_event("gpu_scheduler", "name: drm_sched_job\nID: many\n");
  {
    Daemon daemon{flags(), launch};
    daemon.process.wait_for_log("gpu_scheduler/drm_sched_job/format: line 2: expected ID");
    CHECK(becomes(daemon, "jobs", "running"));
  }
  fs::remove_all(folder / "machine/sys/kernel");
  const Daemon daemon{flags(), launch};
  CHECK(becomes(daemon, "jobs", "unsupported"));
  CHECK(becomes(daemon, "fdinfo", "running"));
  CHECK_THAT(control(daemon, {"status"}).out, has("mount -t tracefs"));
}

TEST_CASE_METHOD(GpuMachine, "gpu: the demo has an Intel GPU and opens no real one") {
  const Daemon daemon{flags({"--demo"}), launch};
  for (const char* metric : {"thread_cycles", "thread_instructions", "thread_executions",
                             "process_busy_seconds", "process_estimated_cycles"}) {
    CHECK(eventually([&] {
      return daemon.scrape().sum(fmt::format("accelstat_{}_total", metric),
                                 {{"device", "demo-intel-gpu"}, {"process_name", "blender"}}) > 0;
    }));
  }
  for (const Labels& workload :
       {Labels{{"namespace", "chat"}, {"pod", "llama-0"}, {"container", "server"}},
        Labels{{"unit", "gdm.service"}}, Labels{{"slurm_job_id", "211"}}}) {
    for (const char* quantity : {"cycles", "estimated_cycles", "busy_seconds", "executions"}) {
      CHECK(eventually([&] {
        return daemon.scrape().sum(fmt::format("accelstat_workload_{}_total", quantity), workload) >
               0;
      }));
    }
  }
  CHECK(daemon.scrape().count("accelstat_device_info", {{"simulated", "false"}}) == 0);
  CHECK_FALSE(has_instance());
}

TEST_CASE_METHOD(Amd, "gpu: a job is in usage once whether fdinfo or jobs times it") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  const bool is_ambiguous = GENERATE(false, true);
  if (is_ambiguous) files.plug(second);
  load_driver("formats/debian-6.12", {"gpu_scheduler", "amdgpu"});
  const auto set_time = [&](int seconds) {
    files.open(100, 5, "/dev/dri/renderD129",
               fmt::format("drm-driver: amdgpu\ndrm-client-id: 9\ndrm-engine-gfx: {}000000000 ns\n",
                           seconds));
  };
  set_time(0);
  const Daemon daemon{flags(), launch};
  REQUIRE(becomes(daemon, "jobs", "running", first.address));
  const std::string usage = "accelstat_process_usage_seconds_total";
  set_time(1);
  run_job();
  REQUIRE(daemon.reaches(0.001, busy));
  REQUIRE(daemon.reaches(1, "accelstat_process_busy_seconds_total"));
  CHECK(daemon.scrape().sum(usage) == 1);

  REQUIRE(control(daemon, {"stop", "--collector=fdinfo"}).status == 0);
  run_job();
  CHECK(eventually([&] { return std::abs(daemon.scrape().sum(usage) - 1.001) < 1e-9; }));
}

}  // namespace accelstat::test
