// What --help prints, and what replay prints for each kind of file.

#include "collectors/simulated/oa_recording.hpp"
#include "tests/golden/golden.hpp"
#include "tests/support/dpa_file.hpp"
#include "tests/support/one_wave.hpp"
#include "tests/support/process.hpp"

namespace accelstat::test {
namespace {

std::string output_of(const Words& arguments) {
  const Outcome outcome = run(accelstat(arguments));
  CHECK(outcome.status == 0);
  return outcome.out + outcome.err;
}

void check_replay(const std::string& name, const fs::path& path, Words flags = {}) {
  flags.insert(flags.begin(), {"replay", path});
  std::string text;
  for (const std::string format : {"table", "json", "prometheus"}) {
    Words arguments = flags;
    arguments.push_back("--format=" + format);
    text += "== " + format + "\n" + output_of(arguments);
  }
  check_golden("replay-" + name + ".txt", text);
}

}  // namespace

TEST_CASE("golden: the help of every command") {
  std::string text = output_of({"--help"});
  for (const std::string command : {"status", "start", "stop", "restart", "pause", "top", "doctor",
                                    "stat", "record", "replay", "copy-probes"}) {
    text += "== " + command + "\n" + output_of({command, "--help"});
  }
  check_golden("help.txt", text);
}

TEST_CASE("golden: replay of thread traces") {
  const TempDir folder;
  write_file(folder / "traces/382_1_shader_engine_0_1.att", trace_of_one_wave(3));
  write_file(folder / "traces/kernel_v0_se0.att", trace_of_one_wave(7));
  write_file(folder / "traces/382_kernel_trace.csv", "Thread_Id,Dispatch_Id\n390,1\n");
  check_replay("sqtt", folder / "traces");
}

TEST_CASE("golden: replay of an OA recording") {
  const TempDir folder;
  write_file(folder / "game.record", simulated::generate_oa_recording({.reports = 16}).bytes());
  check_replay("oa", folder / "game.record", {"--runs"});
}

TEST_CASE("golden: replay of a DPA's counters") {
  const TempDir folder;
  write_file(folder / "card.dpa", dpa_file::beginning() + dpa_file::poll(5) + dpa_file::poll(12));
  check_replay("dpa", folder / "card.dpa");
}

TEST_CASE("golden: replay of ftrace's text") {
  const TempDir folder;
  write_file(folder / "trace.txt",
             "# tracer: nop\n"
             " app-286 (  286) [000] ..... 1.000000: tracing_mark_write: B|286|frame\n"
             " worker-291 (  286) [001] ..... 1.250000: tracing_mark_write: B|286|draw\n"
             " worker-291 (  286) [001] ..... 1.500000: tracing_mark_write: E|286\n"
             " app-286 (  286) [000] ..... 2.000000: tracing_mark_write: E|286\n"
             " app-286 (  286) [000] ..... 2.100000: tracing_mark_write: B|286|unfinished\n");
  check_replay("ftrace", folder / "trace.txt");
}

// The trace is a sample of the gpuvis project (MIT).
TEST_CASE("golden: replay of a real trace-cmd file") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  check_replay("jobs", reference_data("tracing/amdgpu-4.11/trace.dat"));
}

}  // namespace accelstat::test
