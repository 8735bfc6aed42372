// What a probe could cost a workload, by the vendors' sources and by reports from the field.

#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

const std::string live_traces = "--collector.sqtt.sample-interval=20ms";
const std::string traced_waves = "accelstat_thread_waves_total";

struct Traceable : ProbeMachine {
  Traceable() { write_file(folder / "1.att", simulated::generate_trace({9, 40, 100, 1}).bytes); }
};

std::string with_libraries_in(const std::string& folder) {
  return fmt::format("LD_LIBRARY_PATH={}:{}", gpu_stand_in(folder).native(),
                     gpu_stand_in("").native());
}

}  // namespace

TEST_CASE_METHOD(Traceable, "probe harm: live traces never hang a busy program of any known SDK") {
  const Words sdk = GENERATE(Words{}, Words{"STAND_IN_VERSION=10100"},
                             Words{"STAND_IN_VERSION=10302", "STAND_IN_SHADER_DATA=flags"},
                             Words{"STAND_IN_VERSION=10305", "STAND_IN_SHADER_DATA=struct"},
                             Words{"STAND_IN_VERSION=10400", "STAND_IN_SHADER_DATA=struct"});
  start_daemon({live_traces});
  Process program = workload(rocm, "until {0}/end a 1 1 state 3", sdk);
  REQUIRE(shows(traced_waves, {{"device", "0000:04:00.0"}}));
  touch("end");
  CHECK(program.wait() == 0);
  CHECK(daemon->scrape().sum(probe_errors) == 0);
}

TEST_CASE_METHOD(Traceable, "probe harm: traces are prepared only if the daemon or the user asks") {
  start_daemon();
  CHECK(workload(rocm, "state 1").wait() == 0);
  CHECK(workload(rocm, "state 3", {"ACCELSTAT_PROBE_TRACES=1"}).wait() == 0);
  CHECK(workload(rocm, "launch a 0 1 10 5 1", {"STAND_IN_VERSION=20000"}).wait() == 0);
  CHECK(daemon->reaches(5, "accelstat_device_executions_total"));
  CHECK(daemon->scrape().sum(probe_errors) == 0);

  start_daemon({live_traces});
  CHECK(workload(rocm, "state 3").wait() == 0);
  CHECK(workload(rocm, "state 1", {"ACCELSTAT_PROBE_TRACES=0"}).wait() == 0);
  CHECK(workload(rocm, "state 3", {"STAND_IN_FULL_GPU=1"}).wait() == 0);
  daemon->process.signal(GENERATE(SIGTERM, SIGKILL));
  daemon->process.wait();
  CHECK(workload(rocm, "state 1").wait() == 0);
}

TEST_CASE_METHOD(Traceable, "probe harm: the log says when a workload has forbidden traces") {
  start_daemon({live_traces});
  const Process program = workload(rocm, "until {0}/end a 0 1", {"ACCELSTAT_PROBE_TRACES=0"});
  CHECK_NOTHROW(daemon->process.wait_for_log("ACCELSTAT_PROBE_TRACES=0"));
}

TEST_CASE_METHOD(Traceable, "probe harm: a reload switches traces for the workloads that follow") {
  write_file(folder / "c.yaml", "");
  start_daemon({"--config.file=" + (folder / "c.yaml").native()});
  const Process early = workload(rocm, "until {0}/end a 0 1");
  REQUIRE(shows(kernels));

  write_file(folder / "c.yaml", "collector: {sqtt: {sample-interval: 20ms}}");
  daemon->process.signal(SIGHUP);
  CHECK(daemon->reaches(1, probe_errors, {{"reason", "unprepared"}}));
  daemon->process.wait_for_log("ACCELSTAT_PROBE_TRACES=1");
  const Process late = workload(rocm, "until {0}/end a 0 1");
  CHECK(shows(traced_waves, {{"process_id", std::to_string(late.pid())}}));
  CHECK(daemon->scrape().sum(probe_errors) == 1);
}

TEST_CASE_METHOD(Traceable, "probe harm: record names the variable that a running workload lacks") {
  const Process program = workload(rocm, "say started until {0}/never a 0 1");
  REQUIRE(says(program, "started"));
  Process recorder{accelstat({"record", "-o", folder / "out", "--no-collector.dpa", "--path.sysfs",
                              files.host().sysfs, "--probe.socket", socket, "--runtime.directory",
                              folder / "run"})};
  CHECK_NOTHROW(recorder.wait_for_log("ACCELSTAT_PROBE_TRACES=1"));
}

TEST_CASE_METHOD(ProbeMachine, "probe harm: a child that is forked after ROCm was loaded reports") {
  start_daemon();
  const bool has_parent_worked = GENERATE(false, true);
  Process server = workload(rocm, fmt::format("launch a 0 1 10 {} 1 skip 100 fork-and-launch 1000",
                                              has_parent_worked ? 7 : 0));
  REQUIRE(server.wait() == 0);
  CHECK(daemon->reaches(1000, "accelstat_process_executions_total",
                        {{"process_id", std::to_string(std::stoi(server.out()))}}));
  CHECK(daemon->reaches(has_parent_worked ? 1007 : 1000, "accelstat_device_executions_total"));
}

TEST_CASE_METHOD(ProbeMachine, "probe harm: ROCm's records stay on until the first dispatch") {
  Process server = workload(rocm, "skip 100 say skipped await {0}/go state 1");
  REQUIRE(says(server, "skipped"));
  std::this_thread::sleep_for(1s);  // ten of the probe's rounds
  touch("go");
  CHECK(server.wait() == 0);
}

TEST_CASE_METHOD(ProbeMachine,
                 "probe harm: after a minute with no daemon kernels are not recorded") {
  const bool is_rocm = GENERATE(true, false);
  const int traces = is_rocm ? 2 : 0;
  Process program = workload(
      is_rocm ? rocm : cuda,
      fmt::format("launch a 0 1 10 5 1 state {1} skip 61 state {0} say off state {1} launch a 0 1 "
                  "10 3 1",
                  traces, traces + 1),
      {"ACCELSTAT_PROBE_TRACES=1"});
  REQUIRE(says(program, "off"));
  start_daemon();
  CHECK(program.wait() == 0);
  CHECK(daemon->reaches(3, "accelstat_device_executions_total"));
}

TEST_CASE_METHOD(ProbeMachine, "probe harm: only a CUPTI that the driver supports is used") {
  start_daemon();
  const std::string script = "launch a 0 1 10 5 1";
  const std::string old_driver = "STAND_IN_VERSION=12040";
  CHECK(workload(cuda, script, {old_driver, "LD_PRELOAD=libcupti.so.13"}).wait() == 0);
  CHECK(daemon->reaches(1, probe_errors, {{"reason", "no_library"}}));
  daemon->process.wait_for_log("its driver is for CUDA 12.4");

  library_path = with_libraries_in("cuda-12.8");
  CHECK(workload(cuda, script, {old_driver}).wait() == 0);
  CHECK(daemon->reaches(5, "accelstat_device_executions_total"));
}

TEST_CASE_METHOD(ProbeMachine, "probe harm: a program's own CUPTI is found under any name") {
  start_daemon();
  const Words environment{"STAND_IN_VERSION=12080", "LD_PRELOAD=libcupti-renamed.so.12"};
  CHECK(workload(cuda, "launch a 0 1 10 5 1", environment).wait() == 0);
  CHECK(daemon->reaches(5, "accelstat_device_executions_total"));
}

TEST_CASE_METHOD(ProbeMachine, "probe harm: a program can load its own CUPTI later") {
  start_daemon();
  library_path = with_libraries_in("cuda-12.4");
  Process program = workload(cuda,
                             fmt::format("launch a 0 1 10 5 1 load {} launch a 0 1 10 2 1",
                                         gpu_stand_in("libframework.so").native()),
                             {"STAND_IN_VERSION=12080"});
  CHECK(program.wait() == 0);
  CHECK(daemon->reaches(7, "accelstat_device_executions_total"));
}

TEST_CASE_METHOD(ProbeMachine, "probe harm: an old CUPTI records every call only on request") {
  start_daemon();
  library_path = with_libraries_in("cuda-12.4");
  Words environment{"STAND_IN_VERSION=12040", "LD_PRELOAD=libcupti.so.12"};
  const Process plain = workload(
      cuda, "launch a 0 1 10 5 1 state 1 await {0}/go profile until {0}/end a 0 1", environment);
  CHECK(daemon->reaches(5, "accelstat_process_executions_total"));
  CHECK(daemon->scrape().count(kernels) == 0);
  touch("go");
  CHECK(daemon->reaches(1, probe_errors, {{"reason", "yielded"}}));

  environment.emplace_back("ACCELSTAT_PROBE_THREADS=1");
  const Process asked = workload(cuda, "state 3 launch a 0 1 10 7 1 await {0}/end", environment);
  CHECK(daemon->reaches(7, kernels));
}

TEST_CASE_METHOD(ProbeMachine, "probe harm: CUPTI's memory on the GPU is bounded") {
  start_daemon();
  Process server = workload(cuda, "launch a 0 1 10 5000 1000 memory state 0");
  REQUIRE(server.wait() == 0);
  CHECK(std::stoul(server.out()) < (64U << 20U));
  CHECK(daemon->reaches(1, probe_errors, {{"reason", "untimed"}}));
}

}  // namespace accelstat::test
