// The built probes in real processes, loaded by stand-ins for the vendors' libraries.

#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

/// A script that launches the kernels of a PyTorch trace, on threads named after its thread ids.
std::string script_of_kineto(const fs::path& file) {
  const auto events = nlohmann::json::parse(contents(file))["traceEvents"];
  std::map<int, int> threads;
  for (const auto& event : events) {
    const std::string category = event.value("cat", "");
    if (category == "cuda_runtime" || category == "cuda_driver")
      threads[event["args"]["correlation"]] = event["tid"];
  }
  std::string script;
  for (const auto& event : events) {
    if (event.value("cat", "") != "kernel") continue;
    script += fmt::format("launch t{} {} 1 {} 1 1\n", threads.at(event["args"]["correlation"]),
                          event["args"]["device"].get<int>(),
                          std::llround(event["dur"].get<double>() * 1000));
  }
  return script;
}

std::vector<std::string> words_in(const std::string& text, const std::string& pattern) {
  const std::regex regex{pattern};
  return {std::sregex_token_iterator{text.begin(), text.end(), regex, 1}, {}};
}

}  // namespace

TEST_CASE("probes: they need only glibc 2.28 and export only their entry points") {
  const auto [name, entry] = GENERATE(std::pair{"libaccelstat-rocm.so", "rocprofiler_configure"},
                                      std::pair{"libaccelstat-cuda.so", "InitializeInjection"});
  const auto read = [probe = binary_dir() / name](const char* part) {
    return run({find_program("readelf"), "--wide", part, probe}).out;
  };
  for (const std::string& library : words_in(read("--dynamic"), R"(\(NEEDED\).*\[(.*)\])")) {
    CHECK(std::regex_match(library, std::regex{R"(lib(c|dl|pthread)\.so\.\d|ld-linux.*)"}));
  }
  const std::string symbols = read("--dyn-syms");
  const auto versions = words_in(symbols, R"(@GLIBC_2\.(\d+))");
  CHECK(versions.size() > 10);
  for (const std::string& minor : versions) CHECK(std::stoi(minor) <= 28);
  CHECK(words_in(symbols, R"(GLOBAL +DEFAULT +\d+ (\S+))") == Words{entry});
  for (const std::string& bare : words_in(symbols, R"(GLOBAL +DEFAULT +UND ([^@\s]+)\n)")) {
    CHECK(std::regex_match(bare, std::regex{"dlopen|dlsym|dlerror|dlinfo|pthread_create"}));
  }
}

TEST_CASE_METHOD(ProbeMachine,
                 "probes: the kernels of real PyTorch runs reach their threads and GPUs") {
  const fs::path kineto = reference_data("tracing/kineto");
  if (lacks(fs::exists(kineto), kCapturesHint)) return;
  const bool is_cuda = GENERATE(true, false);
  const std::string name = is_cuda ? "kineto-a100-alexnet.json" : "kineto-mi250.json";
  start_daemon();
  Process program =
      workload(is_cuda ? cuda : rocm, script_of_kineto(kineto / name) + "say done await {}/end");
  REQUIRE(says(program, "done"));
  const auto expected = nlohmann::json::parse(contents(kineto / "expected.json"))[name]["kernels"];
  for (const auto& thread : expected) {
    const std::string thread_name = "t" + thread["tid"].dump();
    const Labels labels{{"device", is_cuda ? cuda.first_gpu : "0000:05:00.0"},
                        {"process_id", std::to_string(program.pid())},
                        {"thread_id", thread_id(program.pid(), thread_name)},
                        {"thread_name", thread_name}};
    CHECK(daemon->reaches(thread["count"], kernels, labels));
    CHECK(daemon->reaches(thread["total_ns"].get<double>() / 1e9,
                          "accelstat_thread_busy_seconds_total", labels));
  }
  const Scrape page = daemon->scrape();
  CHECK(page.count(kernels) == expected.size());
  CHECK(page.count("accelstat_device_cycles_total") == 0);
  CHECK(page.sum(losses) + page.sum(probe_errors) == 0);
  touch("end");
  CHECK(program.wait() == 0);
  CHECK(program.err().empty());
}

TEST_CASE_METHOD(ProbeMachine, "probes: graphs and many launches are exact up to the exit") {
  start_daemon();
  CHECK(workload(cuda, "launch a 0 1 10 3 50 launch b 1 1 10 100000 1").wait() == 0);
  CHECK(daemon->reaches(150, "accelstat_process_executions_total", {{"device", "0000:1b:00.0"}}));
  CHECK(
      daemon->reaches(100'000, "accelstat_process_executions_total", {{"device", "0000:1a:00.0"}}));
}

TEST_CASE_METHOD(ProbeMachine, "probes: one in its own pid namespace counts through a restart") {
  if (lacks(::geteuid() == 0, "root")) return;
  const Platform platform = GENERATE(rocm, cuda);
  start_daemon();
  Process outer = workload(
      platform,
      "launch worker 0 1 10 5 1 say one await {0}/again launch worker 0 1 10 7 1 await {0}/end", {},
      {find_program("unshare"), "--pid", "--fork", "--kill-child"});
  REQUIRE(says(outer, "one"));
  pid_t pid = 0;
  // Not every kernel has the file "children".
  std::istringstream{run({find_program("pgrep"), "-P", std::to_string(outer.pid())}).out} >> pid;
  const Labels labels{{"process_id", std::to_string(pid)},
                      {"thread_id", thread_id(pid, "worker")},
                      {"thread_name", "worker"}};
  CHECK(daemon->reaches(5, kernels, labels));
  start_daemon();
  REQUIRE(daemon->reaches(1, "accelstat_probe_connections"));
  touch("again");
  CHECK(daemon->reaches(7, kernels, labels));
  touch("end");
  CHECK(outer.wait() == 0);
}

TEST_CASE_METHOD(ProbeMachine,
                 "probes: with no daemon they are silent and later tell what was lost") {
  const Platform platform = GENERATE(rocm, cuda);
  Process alone = workload(platform, "launch a 0 1 10 9 1 fork");
  CHECK(alone.wait() == 0);
  CHECK((alone.out() + alone.err()).empty());

  const Process early = workload(platform, "until {0}/late a 0 1 await {0}/end");
  std::this_thread::sleep_for(500ms);
  start_daemon();
  REQUIRE(shows(losses, {{"reason", "no_daemon"}}));
  REQUIRE(shows(kernels));
  touch("late");
  REQUIRE(says(early, "\n"));
  const Scrape page = daemon->scrape();
  CHECK(page.sum(kernels) + page.sum(losses) <= std::stoi(early.out()));
}

TEST_CASE_METHOD(ProbeMachine, "probes: a stopped daemon delays no workload and loses nothing") {
  const Platform platform = GENERATE(rocm, cuda);
  start_daemon();
  daemon->process.signal(SIGSTOP);
  std::string script;
  for (int kernel = 1; kernel <= 2000; ++kernel)
    script += fmt::format("launch a 0 {} 10 2 1 ", kernel);
  CHECK(workload(platform, script).wait() == 0);
  daemon->process.signal(SIGCONT);
  CHECK(daemon->reaches(4000, "accelstat_device_executions_total"));
}

TEST_CASE_METHOD(ProbeMachine,
                 "probes: a fork counts nothing twice and a reused descriptor is left alone") {
  const Platform platform = GENERATE(rocm, cuda);
  start_daemon();
  Process program = workload(
      platform,
      "launch a 0 1 10 5 1 fork fork await {0}/go close {0}/mine await {0}/on launch a 0 1 10 2 1");
  CHECK(daemon->reaches(5, kernels));
  touch("go");
  REQUIRE(eventually([&] { return fs::exists(folder / "mine"); }));
  touch("on");
  CHECK(program.wait() == 0);
  CHECK(daemon->reaches(7, "accelstat_device_executions_total"));
  CHECK(contents(folder / "mine").empty());
}

TEST_CASE_METHOD(ProbeMachine, "probes: a pause detaches them and shuts NVML down") {
  const Platform platform = GENERATE(rocm, cuda);
  start_daemon();
  Process program = workload(
      platform,
      "launch a 0 1 10 5 1 state 0 launch a 0 1 10 100 1 say off state 1 launch a 0 1 10 2 1");
  CHECK(daemon->reaches(5, kernels));
  CHECK_THAT(contents(folder / "nvml/attached"), has("driver"));
  REQUIRE(GpuMachine::control(*daemon, {"pause", "--for=10m"}).status == 0);
  CHECK(contents(folder / "nvml/attached").empty());
  REQUIRE(says(program, "off"));
  REQUIRE(GpuMachine::control(*daemon, {"start"}).status == 0);
  CHECK(program.wait() == 0);
  CHECK(daemon->reaches(7, "accelstat_device_executions_total"));
}

TEST_CASE_METHOD(ProbeMachine, "probes: CUDA's yields to a profiler and leaves its records on") {
  start_daemon();
  CHECK(workload(cuda, "state 0 launch a 0 1 10 5 1", {"STAND_IN_NSIGHT=1"}).wait() == 0);
  CHECK(daemon->reaches(1, probe_errors, {{"reason", "yielded"}}));

  Process program =
      workload(cuda, "launch a 0 1 10 5 1 await {0}/go profile until {0}/end a 0 1 state 1",
               {"LD_PRELOAD=libcupti.so.13"});
  CHECK(daemon->reaches(5, kernels));
  touch("go");
  CHECK(daemon->reaches(2, probe_errors, {{"reason", "yielded"}}));
  touch("end");
  CHECK(program.wait() == 0);
  CHECK(daemon->scrape().sum(kernels) == 5);
}

TEST_CASE_METHOD(ProbeMachine,
                 "probes: they stay on for a GPU that still counts and for the next daemon") {
  const Platform platform = GENERATE(rocm, cuda);
  start_daemon();
  const Process program =
      workload(platform,
               "launch a 0 1 10 5 1 await {0}/stopped launch a 1 1 10 9 1 await "
               "{0}/gone launch a 1 1 10 3 1 say done await {0}/end");
  REQUIRE(daemon->reaches(5, kernels));
  REQUIRE(GpuMachine::control(*daemon, {"stop", platform.first_gpu}).status == 0);
  std::this_thread::sleep_for(300ms);
  touch("stopped");
  CHECK(daemon->reaches(14, kernels));
  daemon.reset();
  std::this_thread::sleep_for(300ms);
  touch("gone");
  REQUIRE(says(program, "done"));
  start_daemon();
  CHECK(eventually([&] {
    const Scrape page = daemon->scrape();
    return page.sum(kernels) + page.sum(losses) == 3;
  }));
}

TEST_CASE_METHOD(ProbeMachine, "probes: copy-probes puts them where a pod can load them") {
  CHECK(run(accelstat({"copy-probes", folder.path()})).status == 0);
  for (const Platform& platform : {rocm, cuda}) {
    CHECK(contents(folder / platform.probe) == contents(binary_dir() / platform.probe));
  }
  const Outcome refused = run(accelstat({"copy-probes", folder / rocm.probe}));
  CHECK(refused.status != 0);
  CHECK_THAT(refused.err, has(rocm.probe));
}

}  // namespace accelstat::test
