// The built binary under loads and inputs that are far too large.

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <deque>

#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/e2e/whole_machine.hpp"

namespace accelstat::test {
namespace {

// A sanitizer keeps freed memory, reserves terabytes, and is too slow for the whole load.
const bool is_sanitized = has_sanitizer("address") || has_sanitizer("thread");
const int load_divisor = is_sanitized ? 10 : 1;

struct Footprint {
  explicit Footprint(const Daemon& daemon) {
    const fs::path folder = fmt::format("/proc/{}", daemon.process.pid());
    const std::string status = contents(folder / "status");
    const auto figure = [&](const std::string& key) {
      return std::stod(status.substr(status.find(key) + key.size()));
    };
    mebibytes = figure("RssAnon:") / 1024;
    threads = figure("Threads:");
    // The least of a few looks, since a poll opens files for a moment.
    for (int look = 0; look < 20; ++look, std::this_thread::sleep_for(3ms)) {
      descriptors = std::min(descriptors, std::distance(fs::directory_iterator{folder / "fd"}, {}));
    }
  }

  double mebibytes;
  double threads;
  std::ptrdiff_t descriptors = PTRDIFF_MAX;
};

struct Endurance : WholeMachine {
  /// 10,000 processes of the card and 50 of the host, 1,000 scrapes and 100 reloads.
  void endure_a_tenth() {
    for (int batch = 0; batch < 10 / load_divisor; ++batch) {
      run_short_processes();
      for (int count = 0; count < 10; ++count) reload();
    }
    REQUIRE(
        daemon->reaches(jobs, "accelstat_device_executions_total", {{"device", "0000:00:02.0"}}));
    REQUIRE(eventually([&] { return daemon->scrape().count("accelstat_process_info") == 0; }));
    for (int count = 0; count < 1000 / load_divisor; ++count) {
      const char* encoding = count % 2 == 0 ? "Accept-Encoding: gzip\r\n" : "";
      REQUIRE(Client{daemon->address}.get("/metrics", encoding).status == 200);
    }
  }

  void run_short_processes() {
    for (std::uint32_t id = 0; id < 1000; ++id) dpa.spawn(id, fmt::format("p{}", ++born));
    const std::uint64_t first_pid = born;
    for (std::uint64_t pid = first_pid; pid < first_pid + 5; ++pid) {
      gpu.machine.spawn(pid, "app");
      const auto job = gpu.machine.submit({pid, pid, 1000}, Clock::now());
      gpu.machine.complete(job, Clock::now());
      ++jobs;
    }
    REQUIRE(eventually([&] { return dpa.armed() == 1000; }));
    dpa.work();
    REQUIRE(eventually([&, enough = dpa.polls() + 3] { return dpa.polls() >= enough; }));
    dpa.with_card([](DpaCard& card) {
      for (std::uint32_t id = 0; id < 1000; ++id) card.end_process(id);
    });
    for (std::uint64_t pid = first_pid; pid < first_pid + 5; ++pid) gpu.machine.files().end(pid);
  }

  /// Waits for it, since signals that come together count as one.
  void reload() {
    simulated::put_file(config, fmt::format("series: {{limit: {}}}", 20'000 + ++reloads));
    const std::size_t logged = daemon->process.err().size();
    daemon->process.signal(SIGHUP);
    const Time deadline = Clock::now() + 40s;
    while (daemon->process.err().find("settings reloaded", logged) == std::string::npos) {
      if (Clock::now() > deadline) FAIL("no reload");
      std::this_thread::sleep_for(1ms);
    }
  }

  /// Once it has dropped its last snapshots, which takes 10 s, and trimmed its heap.
  [[nodiscard]] Footprint at_rest() const {
    std::this_thread::sleep_for(is_sanitized ? 0s : 17s);
    return Footprint{*daemon};
  }

  std::uint64_t born = 0;
  int jobs = 0;
  int reloads = 0;
};

/// With 256 MiB of address space and 2 s of CPU time.
Outcome run_capped(const Words& arguments) {
  Words command = accelstat(arguments);
  if (!is_sanitized) {
    command.insert(command.begin(), {find_program("prlimit"), "--as=268435456", "--cpu=2"});
  }
  return run(command);
}

std::string times(int count, const std::string& text) {
  std::string whole;
  for (; count > 0; --count) whole += text;
  return whole;
}

/// Its last anchor, `z`, stands for 9^25 words.
std::string alias_bomb() {
  std::string text = "&a [x]";
  for (char name = 'b'; name <= 'z'; ++name) {
    text += fmt::format(", &{} [{}]", name, times(9, fmt::format("*{:c} ,", name - 1)));
  }
  return "[" + text + "]";
}

}  // namespace

TEST_CASE_METHOD(Endurance, "endurance: churn and scrapes and reloads leave nothing (fault 5)") {
  start_daemon({"--series.linger=0", "--poll.interval=10ms"});
  endure_a_tenth();
  const Footprint warm = at_rest();
  for (int tenth = 0; tenth < 10 / load_divisor; ++tenth) endure_a_tenth();
  CHECK(dpa.is_exact(*daemon));
  // The last scrape's socket may still be open.
  CHECK(eventually([&] { return Footprint{*daemon}.threads == warm.threads; }));
  CHECK(eventually([&] { return Footprint{*daemon}.descriptors == warm.descriptors; }));
  if (is_sanitized) return;
  // What a trim gives back varies by 300 KiB from round to round, while a leak would only grow.
  double gained = 0;
  const auto has_settled = [&] {
    gained = at_rest().mebibytes - warm.mebibytes;
    if (gained >= 1) endure_a_tenth();
    return gained < 1;
  };
  eventually(has_settled, 180s);
  CHECK(gained < 1);
}

TEST_CASE("endurance: 1000 bad clients keep no scrape out and hold little memory") {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (lacks(::setrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur > 1100, "1,100 files"))
    return;
  // A page of more than a megabyte, which is new every 20 ms.
  const Daemon daemon{{"--demo",
                       fmt::format("--demo.threads={}", 2000 / load_divisor / load_divisor),
                       "--poll.interval=20ms"}};
  REQUIRE(eventually([&] {
    return Client{daemon.address}.get("/metrics").body.size() >
           1'000'000 / load_divisor / load_divisor;
  }));
  const Footprint warm{daemon};

  const std::string sent = GENERATE("", "GET /metrics HTT", "GET /metrics HTTP/1.1\r\n\r\n");
  std::deque<Client> crowd;
  for (int count = 1; count <= 1000; ++count) {
    crowd.emplace_back(daemon.address, true).send(sent);
    if (count % 20 == 0) CHECK(Client{daemon.address}.get("/metrics").status == 200);
  }
  const Footprint crowded{daemon};
  CHECK(crowded.descriptors <= warm.descriptors + 256);
  if (!is_sanitized) CHECK(crowded.mebibytes < warm.mebibytes + 32);
}

TEST_CASE_METHOD(Endurance, "endurance: with no descriptor left it waits and then goes on") {
  if (has_sanitizer("undefined")) return;  // UBSan needs descriptors for its checks
  start_daemon({});
  dpa.spawn(1);
  REQUIRE(eventually([&] { return dpa.armed() == 1; }));
  Client old{daemon->address};
  REQUIRE(old.get("/metrics").status == 200);
  rlimit plenty{};
  ::prlimit(daemon->process.pid(), RLIMIT_NOFILE, nullptr, &plenty);
  const rlimit none{3, plenty.rlim_max};
  REQUIRE(::prlimit(daemon->process.pid(), RLIMIT_NOFILE, &none, nullptr) == 0);

  write_file(traces / "1.att", simulated::generate_trace({}).bytes);
  dpa.work();
  CHECK(eventually([&] {
    return Scrape{old.get("/metrics").body}.sum("accelstat_collector_errors_total") > 0;
  }));
  daemon->process.signal(SIGHUP);
  Client waiting{daemon->address};
  waiting.send("GET /metrics HTTP/1.0\r\n\r\n");
  std::this_thread::sleep_for(2500ms);  // past a search for devices

  ::prlimit(daemon->process.pid(), RLIMIT_NOFILE, &plenty, nullptr);
  CHECK(waiting.receive().status == 200);
  await_collectors();
  CHECK(dpa.is_exact(*daemon));
  CHECK(daemon->reaches(1, "accelstat_device_executions_total", {{"device", "traces"}}));
}

TEST_CASE("limits: a file past one is refused in little time and memory") {
  const TempDir folder;
  const fs::path file = folder / "input";
  const auto refusal = [&](const std::string& flag, const std::string& path) {
    const Outcome outcome = run_capped({"--config.check", "--collector.oa", flag + "=" + path});
    INFO(flag << ": " << outcome.err);
    CHECK(outcome.status == 2);
    CHECK(outcome.err.size() < 1000);
    CHECK_THAT(outcome.err, has(path));
    return outcome.err;
  };
  const auto with = [&](const std::string& text) {
    write_file(file, text);
    return file.native();
  };
  ::mkfifo((folder / "fifo").c_str(), 0600);
  for (const char* flag : {"--config.file", "--web.config.file", "--collector.oa.metric-file"}) {
    CHECK_THAT(refusal(flag, "/dev/zero"), has("not a regular file"));
    CHECK_THAT(refusal(flag, folder / "fifo"), has("not a regular file"));
    fs::resize_file(with(""), 1ULL << 33U);
    CHECK_THAT(refusal(flag, file), has("larger than"));
  }
  for (const char* flag : {"--config.file", "--web.config.file"}) {
    CHECK_THAT(refusal(flag, with(times(100'000, "["))), has("nested"));
    refusal(flag, with("&a {web: *a, tls_server_config: *a}"));
  }
  refusal("--config.file", with("web: {listen-address: " + alias_bomb() + "}"));
  refusal("--web.config.file", with("tls_server_config: {cipher_suites: " + alias_bomb() + "}"));
  refusal("--collector.oa.metric-file", with(times(1'000'000 / load_divisor, "<set>") +
                                             times(1'000'000 / load_divisor, "</set>")));
  refusal("--collector.oa.metric-file", with(times(5'000'000 / load_divisor, "<a>")));

  write_file(folder / "made/accelstat-recording.json",
             R"({"format": 1, "devices": )" + times(30'000, "[") + times(30'000, "]") + "}");
  const Outcome replay = run_capped({"replay", folder / "made"});
  CHECK(replay.status == 1);
  CHECK_THAT(replay.err, has("accelstat-recording.json: expected"));
}

TEST_CASE("limits: an endless header and a FIFO or link among traces hold nothing up") {
  const TempDir folder;
  fs::create_directory(folder / "watched");
  Daemon daemon{
      {"--poll.interval=20ms", "--collector.sqtt.directory=" + (folder / "watched").native()}};
  REQUIRE(daemon.reaches(1, "accelstat_collector_up"));
  Client endless{daemon.address};
  endless.send("GET /metrics HTTP/1.1\r\nName: " + std::string(100'000, 'a'));
  CHECK(endless.receive().status == 431);

  const std::string trace = simulated::generate_trace({}).bytes;
  write_file(folder / "elsewhere.att", trace);
  ::mkfifo((folder / "watched/fifo.att").c_str(), 0600);
  fs::create_symlink(folder / "elsewhere.att", folder / "watched/link.att");
  fs::create_directory_symlink(folder.path(), folder / "watched/loop");
  write_file(folder / "watched/real.att", trace);
  daemon.process.wait_for_log("fifo.att: is not a regular file");
  daemon.process.wait_for_log("link.att: is a symbolic link");
  CHECK(daemon.reaches(1, "accelstat_device_executions_total"));
}

}  // namespace accelstat::test
