// Kernels by name, from the real probes over the stand-in runtimes, and from rocprofv3's files.

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "common/base/text.hpp"
#include "common/protocol/kernel_name.hpp"
#include "tests/e2e/probe_machine.hpp"
#include "tests/support/timeline.hpp"

namespace accelstat::test {
namespace {

struct NamingMachine : ProbeMachine {
  static inline const std::string runs = "accelstat_kernel_executions_total";
  static inline const std::string run_time = "accelstat_kernel_busy_seconds_total";

  std::string names = "STAND_IN_NAMES=" + (folder / "names").native();

  void start(Words flags = {}) {
    flags.insert(flags.begin(), {"--collector.kernel-names", "--series.warmup=0"});
    start_daemon(flags);
  }

  [[nodiscard]] Process named(const Platform& platform, const std::string& script,
                              Words environment = {}) const {
    environment.push_back(names);
    return workload(platform, script, environment);
  }

  /// Writes the files of kernel_trace.py, and returns its script.
  [[nodiscard]] std::string unpack(const std::string& trace) const {
    Process python{{find_program("python3"), source_dir() / "tests/e2e/kernel_trace.py",
                    reference_data("capabilities/kernels") / trace, folder.path()}};
    REQUIRE(eventually([&] { return python.has_ended(); }, 2min));
    REQUIRE(python.wait() == 0);
    return python.out();
  }
};

/// Whether `ours` is that name with no more than a namespace before it, or is its cut form.
bool stands_for(std::string_view ours, const std::string& name) {
  if (name.size() <= 128) return ours == name || ours.ends_with("::" + name);
  return ours == kernel_names::ShortName{name}.text() &&
         ours.starts_with(name.substr(0, 128) + "~");
}

std::vector<std::string> lines_in(const fs::path& file) {
  const std::string text = contents(file);
  std::vector<std::string> lines;
  for (std::string_view rest = text; !rest.empty();) lines.emplace_back(take_until(rest, '\n'));
  return lines;
}

void check_trace(const std::string& trace, const ProbeMachine::Platform& platform) {
  const fs::path totals = reference_data("capabilities/kernels/expected.json");
  if (lacks(fs::exists(totals), kCapturesHint)) return;
  INFO(trace);
  const nlohmann::json expected = nlohmann::json::parse(contents(totals)).at(trace);
  NamingMachine machine;
  const std::string script = machine.unpack(trace);
  machine.start();
  Process program = machine.named(platform, script);
  REQUIRE(eventually([&] { return program.has_ended(); }, 2min));
  REQUIRE(machine.daemon->reaches(expected["executions"], NamingMachine::runs));

  const Scrape page = machine.daemon->scrape();
  const auto nanoseconds = [&](const auto& is_wanted) {
    std::int64_t sum = 0;
    for (const auto& [labels, seconds] : page.select(NamingMachine::run_time))
      sum += is_wanted(labels.at("kernel")) ? std::llround(seconds * 1e9) : 0;
    return sum;
  };
  CHECK(nanoseconds([](auto&) { return true; }) == expected["nanoseconds"]);
  CHECK(std::llround(page.sum("accelstat_process_busy_seconds_total") * 1e9) ==
        expected["nanoseconds"]);
  CHECK(nanoseconds([](auto& name) { return name.starts_with("nccl"); }) ==
        expected["nccl_nanoseconds"]);
  for (const auto& top : expected["top_short_names"])
    CHECK(nanoseconds([&](auto& name) { return stands_for(name, top[0]); }) == top[1]);
  std::set<std::string> names;
  for (const auto& [labels, count] : page.select(NamingMachine::runs))
    names.insert(labels.at("kernel").substr(labels.at("kernel").rfind(':') + 1));
  CHECK(names.size() == expected["short_names"]);
  CHECK(names.count("overflow") + names.count("unnamed") == 0);
}

}  // namespace

TEST_CASE("kernel names: four real traces of NVIDIA's GPUs give their totals") {
  for (const char* name : {"a100-nccl", "b200-eager", "nccl-sendrecv", "vllm-graph"})
    check_trace(fmt::format("kineto-{}.json.gz", name), ProbeMachine::cuda);
}

TEST_CASE("kernel names: three real traces of AMD's GPUs give their totals") {
  for (const char* name : {"kineto-mi300x-sglang", "kineto-mi300x-triton", "rocprofv3-mi350x"})
    check_trace(fmt::format("{}.json.gz", name), ProbeMachine::rocm);
}

TEST_CASE_METHOD(NamingMachine,
                 "kernel names: 9888 real symbols get the short names that AMD gives") {
  if (lacks(fs::exists(reference_data("capabilities/kernels")), kCapturesHint)) return;
  std::ignore = unpack("rocprofv3-mi350x.json.gz");
  const auto symbols = lines_in(folder / "names");
  const auto amds = lines_in(folder / "truncated");
  REQUIRE(symbols.size() == 9888);
  int left_mangled = 0;
  std::map<std::string, std::string> origins;
  for (std::size_t at = 0; at < symbols.size(); ++at) {
    const std::string ours{kernel_names::ShortName{symbols[at] + ".kd"}.text()};
    if (amds.at(at).starts_with("_Z")) {
      ++left_mangled;
      CHECK(!ours.starts_with("_Z"));
    } else if (!stands_for(ours, amds[at]) ||
               origins.emplace(ours, amds[at]).first->second != amds[at]) {
      FAIL(symbols[at] << " became " << ours);
    }
  }
  CHECK(left_mangled == 12);
}

TEST_CASE("kernel names: a short name is the last identifier") {
  const std::map<std::string, std::string> names{
      {"_Z4spiny", "spin"},
      {"_ZN2at6native12_GLOBAL__N_14fillILi4EEEvi.kd", "fill"},
      {"_ZL3addPf", "add"},
      {"_ZN7cutlass6KernelI4gemmEEvv", "cutlass::Kernel"},
      {"void at::(anonymous namespace)::sum<4, (a>b)>(float*, f(int))", "sum"},
      {"void cutlass::Kernel<gemm>(gemm::Params)", "cutlass::Kernel"},
      {"triton_poi_fused_0", "triton_poi_fused_0"},
      {"_Z99999999999999999999999a", "_Z99999999999999999999999a"},
      {"_ZN", "_ZN"},
      {"))>", "))>"},
      {"", ""}};
  for (const auto& [name, short_name] : names)
    CHECK(std::string{kernel_names::ShortName{name}.text()} == short_name);
}

TEST_CASE_METHOD(NamingMachine, "kernel names: past 64 they fold into overflow and still add up") {
  const Platform platform = GENERATE(rocm, cuda);
  std::string script;
  for (int kernel = 1; kernel <= 300; ++kernel) {
    append_file(folder / "names", fmt::format("step_{}\n", kernel));
    script += fmt::format("launch main 0 {} 1000 2 1 ", kernel);
  }
  start();
  run_connected(platform, script, {names});
  REQUIRE(daemon->reaches(600, runs));
  const Scrape page = daemon->scrape();
  CHECK(page.count(runs) == 65);
  CHECK(page.sum(runs, {{"kernel", "overflow"}}) == 2 * (300 - 64));
  CHECK(page.sum(kernels, {{"thread_id", "overflow"}}) == 0);
  CHECK(page.sum(kernels) == 600);
}

TEST_CASE_METHOD(NamingMachine,
                 "kernel names: they displace no other series and give way when idle") {
  std::string script;
  for (int kernel = 1; kernel <= 40; ++kernel) {
    append_file(folder / "names", fmt::format("step_{}\n", kernel));
    script += fmt::format("launch main 0 {} 1000 1 1 ", kernel);
  }
  start({"--series.limit=100", "--series.linger=2s"});
  const Process program =
      named(rocm, script + "await {0}/go launch late 0 40 1000 1 1 await {0}/end");
  REQUIRE(daemon->reaches(40, "accelstat_process_executions_total"));
  CHECK(daemon->scrape().count(runs) <= 13);
  CHECK(daemon->scrape().count(runs, {{"unit", "overflow"}}) == 0);
  REQUIRE(eventually([&] { return daemon->scrape().count(runs) == 0; }));
  touch("go");
  CHECK(shows(runs, {{"kernel", "step_40"}}));
  CHECK(shows(kernels, {{"thread_name", "late"}}));
  CHECK(daemon->scrape().sum("accelstat_series_refusals_total", {{"level", "process"}}) == 0);
}

TEST_CASE_METHOD(NamingMachine,
                 "kernel names: a name stays text in the scrape and top and the timeline") {
  const Platform platform = GENERATE(rocm, cuda);
  write_file(folder / "names", "a\"b\\\033[2J\xff\n");
  const std::string name = "a\"b\\\033[2J\xef\xbf\xbd";
  start({"--timeline.file=" + (folder / "timeline.json").native()});
  const Process program = named(platform, "until {0}/end main 0 1");
  REQUIRE(shows(runs, {{"kernel", name}}));
  CHECK(eventually([&] {
    const std::string top = GpuMachine::control(*daemon, {"top"}).out;
    return top.find("[2J") != std::string::npos && top.find('\033') == std::string::npos;
  }));
  CHECK(eventually([&] {
    return Client{daemon->address}.get("/-/activity").body.find(R"(a\"b\\\u001b[2J)") !=
           std::string::npos;
  }));
  REQUIRE(shows("accelstat_timeline_events_total", {{"outcome", "written"}}));
  daemon.reset();
  CHECK(!TimelineFiles{folder / "timeline.json"}.select("dispatch", name).empty());
}

TEST_CASE_METHOD(NamingMachine, "kernel names: a restarted daemon is told them again") {
  const Platform platform = GENERATE(rocm, cuda);
  write_file(folder / "names", "_Z4stepv\n");
  start();
  const Process program = named(platform, "until {0}/end main 0 1");
  REQUIRE(shows(runs, {{"kernel", "step"}}));
  start();
  REQUIRE(shows(runs, {{"kernel", "step"}}));
  CHECK(daemon->scrape().count(runs) == 1);
}

TEST_CASE_METHOD(NamingMachine,
                 "kernel names: they are off by default and a workload can withhold them") {
  const Platform platform = GENERATE(rocm, cuda);
  write_file(folder / "names", "_Z4stepv\n");
  const std::string script = "launch main 0 1 1000 5 1";
  start_daemon({"--series.warmup=0"});
  run_connected(platform, script, {names, "ACCELSTAT_PROBE_NAMES=1"});
  REQUIRE(daemon->reaches(5, kernels));
  CHECK(daemon->scrape().count(runs) == 0);
  start();
  REQUIRE(named(platform, script, {"ACCELSTAT_PROBE_NAMES=0"}).wait() == 0);
  CHECK(daemon->reaches(5, runs, {{"kernel", "unnamed"}}));
}

TEST_CASE("kernel names: replay counts rocprofv3's kernel trace however it was saved") {
  const TempDir folder;
  const auto replay = [&](const std::string& text) {
    write_file(folder / "382_kernel_trace.csv", text);
    return run(accelstat({"replay", "--collector.kernel-names", "--format=prometheus",
                          folder / "382_kernel_trace.csv"}));
  };
  const std::string rows =
      "7,1,\"void a::add<1, 2>(int)\",100,600\n8,2,_Z3addv,700,1200\n7,3,copy,1300,1550";
  const std::string header = "Thread_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n";
  std::string with_semicolons = lower_case(header) + rows;
  std::ranges::replace(with_semicolons, ',', ';');
  std::ranges::replace(with_semicolons, '\n', '\r');
  const std::string with_title = "Run 3,,,,\r\n,,,,\r\n" + header + rows + "\r\n\r\n";
  for (const std::string& text : {header + rows, with_semicolons, with_title}) {
    const Scrape page{replay(text).out};
    CHECK(page.sum(NamingMachine::runs, {{"kernel", "add"}}) == 2);
    CHECK(std::llround(page.sum(NamingMachine::run_time, {{"kernel", "copy"}}) * 1e9) == 250);
    CHECK(page.sum("accelstat_process_executions_total", {{"process_id", "382"}}) == 3);
  }
  std::string many = header;
  for (int kernel = 1; kernel <= 70; ++kernel) many += fmt::format("7,{0},step_{0},0,9\n", kernel);
  CHECK(Scrape{replay(many).out}.count(NamingMachine::runs) == 70);
  const Outcome rounded = replay(header + "7,1,add,6.38E+13,6.38E+13\n");
  CHECK(rounded.status != 0);
  CHECK_THAT(rounded.err, has("382_kernel_trace.csv:2:") && has("spreadsheet"));
}

}  // namespace accelstat::test
