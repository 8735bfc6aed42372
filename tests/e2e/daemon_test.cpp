// The built daemon, as an operator meets it.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <nlohmann/json.hpp>
#include <sstream>

#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/support/catalog.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

const std::string trace = simulated::generate_trace({}).bytes;
const std::string executions = "accelstat_device_executions_total";
const std::string fast = "--poll.interval=20ms";

std::string watch(const fs::path& folder) {
  return "--collector.sqtt.directory=" + folder.native();
}

std::size_t times_in(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// A trace that comes before the folder's first poll is not counted.
bool is_watching(const std::string& address) {
  return eventually([&] {
    const Scrape page{Client{address}.get("/metrics").body};
    return page.sum("accelstat_collector_up", {{"collector", "sqtt"}}) > 0;
  });
}

}  // namespace

TEST_CASE("daemon: with no device it is up and ready and says so (fault 18)") {
  const Daemon daemon{{}};
  Client client{daemon.address};
  CHECK(client.get("/-/healthy").status == 200);
  const Reply ready = client.get("/-/ready");
  CHECK(ready.status == 200);
  CHECK_THAT(ready.body, has("no device"));
  CHECK_THAT(client.get("/").body, has("/metrics"));
  CHECK(client.get("/nothing").status == 404);
  CHECK(eventually(
      [&] { return daemon.process.err().find("no device found") != std::string::npos; }));

  const Scrape page = daemon.scrape();
  CHECK(page.count("accelstat_device_info") == 0);
  CHECK(page.sum("accelstat_build_info") == 1);
  CHECK(page.sum("process_resident_memory_bytes") > 1e6);
  CHECK(std::abs(page.sum("process_start_time_seconds") - std::time(nullptr)) < 600);
}

TEST_CASE("daemon: the demo says that it is simulated and serves only what the catalog lists") {
  const Daemon daemon{{"--demo", "--poll.interval=1h"}};
  REQUIRE(eventually([&] {
    return Client{daemon.address}.get("/-/ready").body == "Ready: 5 devices.\n" &&
           daemon.scrape().sum("accelstat_collector_state", {{"state", "waiting"}}) == 0;
  }));
  Client client{daemon.address};
  const Reply plain = client.get("/metrics");
  const Reply packed = client.get("/metrics", "Accept-Encoding: gzip\r\n");
  CHECK(plain.headers.at("content-type") == "text/plain; version=0.0.4; charset=utf-8");
  CHECK_FALSE(plain.headers.contains("content-encoding"));
  CHECK(packed.headers.at("content-encoding") == "gzip");

  Scrape page{gunzip(packed.body)};
  CHECK(page.select(executions) == Scrape{plain.body}.select(executions));
  CHECK(page.count("accelstat_device_info", {{"simulated", "true"}}) ==
        page.count("accelstat_device_info"));
  CHECK(page.sum("accelstat_workload_instructions_total") > 0);
  for (const Metric& metric : catalog()) {
    for (const auto& [labels, value] : page.metrics[std::string{metric.name}]) {
      for (const auto& [label, text] : labels)
        CHECK(std::ranges::count(words_of(metric.labels), label) == 1);
    }
    page.metrics.erase(std::string{metric.name});
  }
  CHECK(page.metrics.empty());
}

TEST_CASE("daemon: wrong usage exits with 2 and names the cause") {
  const TempDir folder;
  write_file(folder / "bad.yaml", "poll:\n  intreval: 1s\n");
  const auto refusal = [](const Words& arguments) {
    Words checked = arguments;
    checked.emplace_back("--config.check");  // so that a mistake in the test starts no daemon
    const Outcome outcome = run(accelstat(checked));
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    return outcome.err;
  };
  CHECK_THAT(refusal({"--config.file", folder / "bad.yaml"}),
             has("bad.yaml:2:") && has("poll.interval?"));
  CHECK_THAT(refusal({"--config.file", folder / "none.yaml"}), has("none.yaml: No such file"));
  CHECK_THAT(refusal({"--poll.intervall=1s"}), has("did you mean --poll.interval?"));
  CHECK_THAT(refusal({"--poll.interval", "soon"}), has("--poll.interval: expected a duration"));
  CHECK_THAT(refusal({"--log.level="}), has("--log.level has no value"));
  CHECK_THAT(refusal({"--collector.sqtt.directory", "--demo"}), has("directory has no value"));
  CHECK_THAT(refusal({"--collector.sqtt.dir=x"}), has("did you mean --collector.sqtt.directory?"));
  CHECK_THAT(refusal({"\x1B[2Jplay"}), has("unknown command \"\\u001b[2Jplay\""));

  const std::string shipped = source_dir() / "config/accelstat.yaml";
  CHECK(
      run(accelstat({"--config.check", "--config.file", shipped, "--no-collector.sqtt"})).status ==
      0);
  CHECK_THAT(run(accelstat({"--help"})).out, has("--series.finest-level=LEVEL"));
  CHECK(run(accelstat({"--version"})).out.starts_with("accelstat 0."));
}

TEST_CASE("daemon: a port or a runtime folder in use is a clear error") {
  Daemon first{{}};
  const TempDir folder;
  const Outcome port =
      run(accelstat({"--web.listen-address", first.address, "--runtime.directory", folder.path()}));
  CHECK(port.status == 1);
  CHECK_THAT(port.err, has(first.address) && has("in use") && has("--web.listen-address"));

  const Words second = accelstat({"--no-collector.dpa", "--web.listen-address=127.0.0.1:0"});
  const Launch same_folder{{"RUNTIME_DIRECTORY=" + first.runtime.native()}};
  const Outcome lock = run(second, same_folder);
  CHECK(lock.status == 1);
  CHECK_THAT(lock.err, has("already running"));

  first.process.signal(SIGKILL);  // leaves no stale lock
  first.process.wait();
  CHECK_NOTHROW(Process(second, same_folder).wait_for_log("listening"));
}

TEST_CASE(
    "daemon: SIGHUP applies a good file and keeps the old settings for a bad one (fault 13)") {
  const TempDir folder;
  fs::create_directory(folder / "a");
  fs::create_directory(folder / "b");
  const auto configure = [&](const std::string& watched, const std::string& more = "") {
    write_file(folder / "c.yaml", "collector: {sqtt: {directory: [" + watched + "]}}\n" + more);
  };
  const std::string a = folder / "a";
  const std::string b = folder / "b";
  configure(a);
  Daemon daemon{{fast, "--series.linger=0", "--config.file", folder / "c.yaml"}};
  REQUIRE(daemon.reaches(1, "accelstat_collector_up"));
  write_file(a + "/1.att", trace);
  REQUIRE(daemon.reaches(1, executions));

  configure(b, "pol: {}\n");
  daemon.process.signal(SIGHUP);
  REQUIRE(daemon.reaches(0, "accelstat_config_last_reload_successful"));
  daemon.process.wait_for_log("c.yaml:2");
  write_file(a + "/2.att", trace);
  REQUIRE(daemon.reaches(2, executions));

  configure(a + ", gpu1=" + b, "series: {finest-level: device}\n");
  daemon.process.signal(SIGHUP);
  REQUIRE(daemon.reaches(2, "accelstat_collector_up"));
  write_file(b + "/1.att", trace);
  CHECK(daemon.reaches(1, executions, {{"device", "gpu1"}}));
  CHECK(daemon.reaches(2, executions, {{"device", "a"}}));
  CHECK(daemon.reaches(1, "accelstat_config_last_reload_successful"));
  CHECK(
      eventually([&] { return daemon.scrape().count("accelstat_process_executions_total") == 0; }));

  configure("gpu1=" + b);
  daemon.process.signal(SIGHUP);
  CHECK(daemon.reaches(1, "accelstat_device_info"));
}

TEST_CASE("daemon: a restart counts nothing twice") {
  const TempDir folder;
  for (const std::string name : {"first.att", "second.att"}) {
    const Daemon daemon{{fast, watch(folder.path())}};
    REQUIRE(daemon.reaches(1, "accelstat_collector_up"));
    write_file(folder / name, trace);
    CHECK(daemon.reaches(1, executions));
    CHECK(daemon.scrape().count("accelstat_workload_executions_total",
                                {{"unit", "unattributed"}}) == 1);
    CHECK(daemon.scrape().sum("accelstat_workload_executions_total") == 0);  // it warms up
  }
}

TEST_CASE("daemon: the log tells of changes once and keeps names as text") {
  const TempDir folder;
  Daemon daemon{{"--poll.interval=1ms", "--log.format=json", watch(folder / "late")}};
  CHECK(eventually([&] { return daemon.scrape().sum("accelstat_collector_errors_total") >= 5; }));
  write_file(folder / "late/bad\n\"name\xFF.att", "this is not a trace");
  CHECK(daemon.reaches(1, "accelstat_collector_errors_total", {{"reason", "corrupt"}}));

  daemon.process.wait_for_log("input skipped");
  const std::string log = daemon.process.err();
  CHECK(times_in(log, "does not exist") == 1);
  CHECK(times_in(log, "collector running") == 1);
  std::istringstream lines{log};
  nlohmann::json last;
  for (std::string line; std::getline(lines, line);) last = nlohmann::json::parse(line);
  CHECK_THAT(last.at("err").get<std::string>(), has("bad\n\"name�.att: not a thread trace"));
}

TEST_CASE("daemon: a hung device is stalled and stops neither the others nor the exit (fault 4)") {
  const TempDir folder;
  fs::create_directory(folder / "hung");
  fs::create_directory(folder / "fine");
  const Launch launch{{"LD_PRELOAD=" + (binary_dir() / "stand_ins/libhung_mount.so").native(),
                       "ASAN_OPTIONS=verify_asan_link_order=0"}};
  Daemon daemon{{fast, watch(folder / "hung"), watch(folder / "fine")}, launch};
  CHECK(daemon.reaches(1, "accelstat_collector_state", {{"device", "hung"}, {"state", "stalled"}}));
  write_file(folder / "fine/1.att", trace);
  CHECK(daemon.reaches(1, executions, {{"device", "fine"}}));
  daemon.process.wait_for_log("device stalled");
  // Any one will do: a busy machine may hold up the others.
  CHECK(eventually([&] {
    const auto began = Clock::now();
    return daemon.scrape().count(executions) > 0 && Clock::now() - began < 100ms;
  }));

  const auto asked = Clock::now();
  daemon.process.signal(SIGTERM);
  CHECK(daemon.process.wait() == 0);
  CHECK(Clock::now() - asked < 5s);  // the promise itself, not a benchmark
}

TEST_CASE("daemon: a log that nobody reads stops neither counting nor the exit") {
  const TempDir folder;
  REQUIRE(::mkfifo((folder / "log").c_str(), 0600) == 0);
  const Descriptor log{::open((folder / "log").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  Process daemon{accelstat({fast, "--no-collector.dpa", "--web.listen-address=127.0.0.1:0",
                            "--runtime.directory", folder / "run", watch(folder.path())}),
                 {.error_path = folder / "log"}};
  std::string text;
  REQUIRE(eventually([&] {
    for (char letter = 0; ::read(log.get(), &letter, 1) == 1;) text += letter;
    return text.find(" metrics=") != std::string::npos;
  }));
  const std::size_t at = text.find("address=") + 8;
  const std::string address = text.substr(at, text.find(' ', at) - at);

  REQUIRE(is_watching(address));
  for (int i = 0; i < 1000; ++i) write_file(folder / (std::to_string(i) + ".att"), "");
  CHECK(eventually([&] {
    return Scrape{Client{address}.get("/metrics").body}.sum("accelstat_collector_errors_total") ==
           1000;
  }));
  daemon.signal(SIGTERM);
  CHECK(daemon.wait() == 0);
}

TEST_CASE("daemon: idle clients take neither a scrape's turn nor the devices' descriptors") {
  const TempDir folder;
  Process daemon{{"/bin/sh", "-c", "ulimit -n 64 && exec \"$@\"", "sh", binary_dir() / "accelstat",
                  fast, "--no-collector.dpa", "--web.listen-address=127.0.0.1:0",
                  "--runtime.directory", folder / "run", watch(folder.path())}};
  const std::string address = daemon.wait_for_log("address=");
  REQUIRE(is_watching(address));
  std::deque<Client> crowd;
  for (int i = 0; i < 300; ++i) crowd.emplace_back(address);
  write_file(folder / "1.att", trace);
  CHECK(eventually(
      [&] { return Scrape{Client{address}.get("/metrics").body}.sum(executions) == 1; }));
}

TEST_CASE("daemon: a device that has gone is not among those that are ready") {
  const TempDir folder;
  write_file(folder / "a.yaml", "collector: {sqtt: {directory: [/nonexistent]}}");
  Daemon daemon{{"--config.file=" + (folder / "a.yaml").native()}};
  const auto says = [&](const std::string& text) {
    return eventually([&] { return Client{daemon.address}.get("/-/ready").body == text; });
  };
  CHECK(says("Ready: 1 device.\n"));
  write_file(folder / "a.yaml", "");
  daemon.process.signal(SIGHUP);
  CHECK(says("Ready: no device found.\n"));
}

TEST_CASE("daemon: the check of the settings looks for the control group") {
  const Outcome check = run(accelstat({"--config.check", "--control.group=no-such-group"}));
  CHECK(check.status == 2);
  CHECK_THAT(check.err, has("there is no group"));
}

}  // namespace accelstat::test
