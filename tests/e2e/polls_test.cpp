// record and replay, for the collectors that poll.
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/e2e/mig_machine.hpp"

namespace accelstat::test {
namespace {

/// By device: all of a polled one's totals. A stream's replay has no names and no estimates, so of
/// that only the device's cycles and instructions.
nlohmann::json replayable_in(const std::string& totals) {
  nlohmann::json parts;
  const auto document = nlohmann::json::parse(totals);
  for (const auto& device : document.at("devices")) {
    const std::string id = device.at("device");
    if (device.contains("workloads")) parts[id] = device;
    for (const auto& row : device.at("totals")) {
      if (row.value("cycles", 0.0) > 0)
        parts["counts of " + id].push_back({row.at("cycles"), row.value("instructions", 0.0)});
    }
  }
  return parts;
}

void check_replays_to_its_totals(const fs::path& recording) {
  INFO(recording);
  const Outcome replayed = run(accelstat({"replay", recording, "--format=json"}));
  CHECK(replayed.status == 0);
  const auto expected = replayable_in(contents(recording / "totals.json"));
  CHECK_FALSE(expected.empty());
  CHECK(nlohmann::json::diff(expected, replayable_in(replayed.out)).dump() == "[]");
}

/// Two NVIDIA GPUs, one under MIG, and three AMD GPUs, with a daemon that runs.
struct Polled : MigMachine {
  Polled() {
    files.spawn(13, "secret\xFF",
                files.cgroup_in_new_pod(13, {"secret-team", "secret-0", "secret-c"}));
    files.spawn(14, "secret-job", "/system.slice/slurmstepd.scope/job_7654321/step_0/user/task_0");
    files.spawn(9, "systemd-logind");
    files.spawn(15, "shell", "/system.slice/desktop.service");
    hold(10, 2, 1024);
    work_in(2, "50 25 10");
    hold(13, -1, 2048);
    use_nvidia(13, 6ms, 10ms, 1h, stand_in::NvmlModel::sm, 1);
    kfd.occupy(14, 500, 30);
    for (const auto& [name, value] : {std::pair{"gpu_busy_percent", "80"},
                                      {"hwmon/hwmon0/name", "amdgpu"},
                                      {"hwmon/hwmon0/power1_average", "300000000"},
                                      {"gpu_metrics", "\x80\xFF\x09\x09"}}) {
      files.set_attribute(amd_gpu(0), name, value);
    }
    write_file(folder / "jobs/03:00.0", "7654321\n");
    draw(0);
    start();
  }

  /// logind, which is older, holds the client too.
  void draw(int milliseconds) {
    for (const std::uint64_t pid : {9, 15})
      files.open(
          pid, 5, files.root() / "dev/dri/renderD129",
          fmt::format("drm-driver:\tamdgpu\ndrm-client-id:\t1\ndrm-client-name:\tsecret\ndrm-"
                      "engine-gfx:\t{} ns\n",
                      milliseconds * 1'000'000));
  }

  /// A process works and exits meanwhile. The machine is then taken away.
  std::string record(Words flags = {}) {
    flags.insert(flags.begin(),
                 {"record", "-o", out, "--for=1h", "--format=json", "--poll.interval=50ms",
                  "--no-collector.dpa", "--path.procfs", files.host().procfs, "--path.sysfs",
                  files.host().sysfs, "--path.rootfs", files.root(), "--runtime.directory",
                  daemon->runtime, "--collector.allocations.job-directory", folder / "jobs"});
    Process recorder{accelstat(flags),
                     {{library_path, "STAND_IN_NVML=" + (folder / "nvml").native()}}};
    const auto await_poll = [&](int number) {
      REQUIRE(eventually([&] {
        return fs::exists(file) &&
               contents(file).find(fmt::format("{{\"poll\":{}}}", number)) != std::string::npos;
      }));
    };
    await_poll(1);
    draw(20);
    await_poll(15);
    kill(10);
    await_poll(40);
    recorder.signal(SIGINT);
    REQUIRE(recorder.wait() == 0);
    daemon.reset();
    fs::remove_all(files.root());
    fs::remove_all(folder / "jobs");
    return recorder.out();
  }

  [[nodiscard]] Outcome replay(const std::string& format) const {
    return run(accelstat({"replay", out, "--format=" + format}));
  }

  fs::path out = folder / "out";
  fs::path file = out / "polls.jsonl";
};

}  // namespace

TEST_CASE_METHOD(Polled,
                 "polls: a recording made beside a daemon replays to the very same totals") {
  const std::string live = record();
  const Outcome replayed = replay("json");
  CHECK(replayed.status == 0);
  CHECK(replayed.out == live);

  const Scrape page{replay("prometheus").out};
  const auto usage = [&](const Labels& labels) {
    return page.sum("accelstat_workload_usage_seconds_total", labels);
  };
  CHECK(usage({{"unit", "desktop.service"}}) == 0.02);
  CHECK(usage({{"unit", "train.service"}, {"partition", "gi2"}}) > 0);
  CHECK(usage({{"pod", "secret-0"}}) > 0);
  CHECK(usage({{"slurm_job_id", "7654321"}}) > 0);
  CHECK(page.sum("accelstat_workload_allocated_seconds_total", {{"slurm_job_id", "7654321"}}) > 0);
  CHECK(page.sum("accelstat_workload_estimated_energy_joules_total",
                 {{"slurm_job_id", "7654321"}}) > 0);
  CHECK(page.sum("accelstat_process_memory_bytes", {{"process_id", "13"}}) == 2048 * kMebibyte);
  CHECK_THAT(replay("table").out, has("secret-team/secret-0") && has("job 7654321"));
}

TEST_CASE_METHOD(Polled,
                 "polls: an anonymous recording has no name and still tells workloads apart") {
  write_file(folder / "jobs/card2", "secret_3\n");
  const std::string live = record({"--anonymous"});
  CHECK(replay("json").out == live);
  for (const auto& saved : fs::recursive_directory_iterator{out})
    CHECK_THAT(contents(saved),
               !has("secret") && !has("\"7654321") && !has(".service") && !has("-8000-"));
  const Scrape page{replay("prometheus").out};
  CHECK(page.sum("accelstat_process_usage_seconds_total", {{"process_id", "15"}}) == 0.02);
  const Labels job{{"slurm_job_id", "job-1"}};
  CHECK(page.sum("accelstat_workload_usage_seconds_total", job) > 0);
  CHECK(page.sum("accelstat_workload_allocated_seconds_total", job) > 0);
  CHECK(page.sum("accelstat_workload_usage_seconds_total", {{"pod", "pod-1"}}) > 0);
}

TEST_CASE("polls: an anonymous recording of a DPA has no name") {
  const TempDir folder;
  REQUIRE(run(accelstat({"record", "--demo", "--anonymous", "--for=200ms", "-o", folder.path()}))
              .status == 0);
  CHECK_THAT(contents(folder / "demo-bluefield/counters.dpa"),
             has("name-1") && !has("packet_filter") && !has("worker"));
  CHECK_THAT(contents(folder / "totals.json"),
             !has("packet_filter") && !has("python") && !has("gmx"));
}

TEST_CASE("polls: each kept recording replays to its totals") {
  int count = 0;
  for (const auto& recording : fs::directory_iterator{source_dir() / "tests/recordings"}) {
    check_replays_to_its_totals(recording);
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("polls: a recording that has streams too can be kept as a test") {
  const TempDir folder;
  REQUIRE(run(accelstat({"record", "--demo", "--for=600ms", "-o", folder.path()})).status == 0);
  check_replays_to_its_totals(folder.path());
}

TEST_CASE("polls: a file that is damaged says where and its whole polls still count") {
  const std::string whole = contents(source_dir() / "tests/recordings/simulated-node/polls.jsonl");
  const TempDir folder;
  const auto replay = [&](const std::string& text) {
    write_file(folder / "polls.jsonl", text);
    return run(accelstat({"replay", folder / "polls.jsonl"}));
  };
  const std::string totals = replay(whole).out;
  REQUIRE_THAT(totals, has("USAGE_SECONDS"));
  std::string as_mailed = "\xEF\xBB\xBF";
  for (const char letter : whole) as_mailed += letter == '\n' ? "\r\n\r\n" : std::string{letter};
  CHECK(replay(as_mailed).out == totals);

  for (const auto& [more, words] :
       {std::pair{R"(["read /x",)", "is damaged or cut off"},
        {"[\"read /x\",1]\n", "only its whole polls"},
        {"7\n", "expected a question"},
        {"[[[[[[[[[[[[[[[[[[[[\n", "nested too deep"},
        {"[\"time of the poll\",\"soon\"]\n{\"poll\":0}\n", "is damaged"}}) {
    const Outcome outcome = replay(whole + more);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, has("polls.jsonl") && has(words));
    CHECK(outcome.out == totals);
  }
  CHECK_THAT(replay(R"({"accelstat_polls":2})").err, has("version 2; upgrade"));
}

}  // namespace accelstat::test
