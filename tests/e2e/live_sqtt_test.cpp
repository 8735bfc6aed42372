// Thread traces from the ROCm probe, and AMD's decoder library.

#include <nlohmann/json.hpp>

#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

const std::string with_library =
    "--collector.sqtt.decoder-library=" + gpu_stand_in("librocprof-trace-decoder.so").native();
const std::string sqtt_errors = "accelstat_collector_errors_total";
const std::string traced_instructions = "accelstat_thread_instructions_total";

}  // namespace

TEST_CASE_METHOD(ProbeMachine,
                 "live sqtt: real captures arrive under their threads with their totals") {
  if (lacks(fs::exists(sqtt_captures()), kCapturesHint)) return;
  const fs::path capture =
      sqtt_captures() / GENERATE("gfx942_v2_mla_large", "gfx950_v3_hk_dispatch5", "gfx1100_tg_ops",
                                 "gfx12_tg_gemm_large");
  const auto expected = nlohmann::json::parse(contents(capture / "expected.json"))["files"];
  auto file = expected.begin();
  for (auto each = file; each != expected.end(); ++each) {
    if ((*each)["decoder"]["instructions"] > (*file)["decoder"]["instructions"]) file = each;
  }
  const auto& decoder = (*file)["decoder"];
  write_file(folder / "7.att", contents(capture / file.key()));
  start_daemon({"--collector.sqtt.sample-interval=1h"});
  Process program = workload(rocm, "until {0}/enough worker 1 7 state 3 await {0}/end");
  REQUIRE(shows(traced_instructions));
  touch("enough");
  REQUIRE(says(program, "\n"));

  const Labels labels{{"device", "0000:04:00.0"},
                      {"process_id", std::to_string(program.pid())},
                      {"thread_id", thread_id(program.pid(), "worker")}};
  const std::uint64_t launches = std::stoul(program.out());
  REQUIRE(daemon->reaches(launches, kernels, labels));
  const Scrape page = daemon->scrape();
  const auto total = [&](const std::string& name) {
    return static_cast<std::uint64_t>(page.sum("accelstat_thread_" + name + "_total", labels));
  };
  CHECK(total("instructions") == decoder["instructions"]);
  CHECK(total("cycles") == decoder["traced_wave_cycles"]);
  CHECK(total("waves") == decoder["wave_starts"]);
  CHECK(total("sampled_waves") == decoder["traced_waves_with_instructions"]);
  // Each launch has 40 waves.
  CHECK(total("estimated_instructions") ==
        total("instructions") * launches * 40 / total("sampled_waves"));
  CHECK(total("estimated_cycles") == total("cycles") * launches * 40 / total("sampled_waves"));
  touch("end");
  CHECK(program.wait() == 0);
}

TEST_CASE_METHOD(ProbeMachine,
                 "live sqtt: an unknown SDK counts dispatches and says why there are no traces") {
  start_daemon({"--collector.sqtt.sample-interval=20ms"});
  const Process program =
      workload(rocm, "launch a 0 1 10 5 1 await {}/end", {"STAND_IN_VERSION=10502"});
  CHECK(daemon->reaches(5, "accelstat_device_executions_total"));
  CHECK(daemon->reaches(1, probe_errors, {{"reason", "unknown_sdk"}}));
  daemon->process.wait_for_log("this is 1.5.2");
}

TEST_CASE_METHOD(ProbeMachine, "live sqtt: the budget bounds the traces") {
  write_file(folder / "1.att", "traced 10 1" + std::string(60'000, ' '));
  write_file(folder / "2.att", "traced 10 1" + std::string(70'000, ' '));
  start_daemon({"--collector.sqtt.sample-interval=20ms", "--collector.sqtt.sample-budget=64KiB",
                with_library});
  const Process small = workload(rocm, "until {}/end a 0 1");
  const Process large = workload(rocm, "until {}/end a 1 2");
  CHECK(daemon->reaches(1, traced_instructions));
  CHECK(eventually([&] {
    return daemon->scrape().sum(losses, {{"device", "0000:04:00.0"}, {"reason", "trace"}}) >= 3;
  }));
  CHECK(daemon->scrape().sum(traced_instructions) == 1);
}

TEST_CASE_METHOD(ProbeMachine, "live sqtt: stop ends the turns") {
  write_file(folder / "1.att", "traced 10 1");
  start_daemon({"--collector.sqtt.sample-interval=20ms", with_library});
  Process program = workload(rocm, "until {}/stopped a 0 1 state 2");
  REQUIRE(shows(traced_instructions));
  REQUIRE(GpuMachine::control(*daemon, {"stop"}).status == 0);
  touch("stopped");
  CHECK(program.wait() == 0);
}

TEST_CASE_METHOD(ProbeMachine,
                 "decoder library: a crash or a hang costs one trace and nothing else (fault 15)") {
  const auto [fault, words] =
      GENERATE(std::pair{"no-core crash", "crashed, with signal 11"}, std::pair{"hang", "hung"});
  write_file(folder / "1.att", fault);
  start_daemon({"--collector.sqtt.sample-interval=2s", with_library});
  const Process program = workload(rocm, "until {0}/enough a 0 1 await {0}/end");
  REQUIRE(daemon->reaches(1, sqtt_errors));
  simulated::put_file(folder / "1.att", "traced 10 3");
  CHECK(shows(traced_instructions));
  touch("enough");
  REQUIRE(says(program, "\n"));
  CHECK(daemon->reaches(std::stoi(program.out()), kernels));
  CHECK_NOTHROW(daemon->process.wait_for_log(words));
  CHECK(GpuMachine::becomes(*daemon, "sqtt", "running", rocm.first_gpu));
}

TEST_CASE_METHOD(ProbeMachine, "decoder library: after each crash it waits longer (fault 15)") {
  write_file(folder / "1.att", "crash");
  start_daemon({"--collector.sqtt.sample-interval=20ms", with_library});
  const Time began = Clock::now();
  const Process program = workload(rocm, "until {0}/enough a 0 1");
  REQUIRE(eventually([&] { return daemon->scrape().sum(sqtt_errors) >= 3; }));
  CHECK(Clock::now() - began >= 1s + 2s);
  CHECK(GpuMachine::becomes(*daemon, "cuda", "running", cuda.first_gpu));
}

TEST_CASE("decoder library: replay adds up its records and passes on its words") {
  const TempDir folder;
  write_file(folder / "42_1_shader_engine_0_1.att",
             "waves 3 50 unstarted 900 traced 40 7 traced 10 0 info 1 info 99");
  write_file(folder / "42_1_shader_engine_0_2.att", "crash");
  write_file(folder / "42_1_shader_engine_0_3.att", "nonsense");
  const Outcome replay =
      run(accelstat({"replay", "--format=prometheus", with_library, folder.path()}));
  const Scrape page{replay.out};
  CHECK(page.sum("accelstat_process_waves_total", {{"process_id", "42"}}) == 3);
  CHECK(page.sum("accelstat_process_wave_cycles_total") == 150);
  CHECK(page.sum("accelstat_collector_losses_total", {{"reason", "unstarted_wave"}}) == 1);
  CHECK(page.sum("accelstat_process_sampled_waves_total") == 1);
  CHECK(page.sum("accelstat_process_cycles_total") == 40);
  CHECK(page.sum("accelstat_sqtt_instructions_total", {{"kind", "valu"}}) == 7);
  CHECK(page.sum(sqtt_errors) == 2);
  for (const char* words : {"data was lost", "crashed", "status 4: invalid shader data"})
    CHECK_THAT(replay.err, has(words));

  const std::string other =
      "--collector.sqtt.decoder-library=" + gpu_stand_in("libcuda.so.1").native();
  CHECK_THAT(run(accelstat({"replay", other, folder.path()})).err,
             has("lacks rocprof_trace_decoder_parse_data"));
}

}  // namespace accelstat::test
