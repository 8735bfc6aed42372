// The shipped rules, dashboard and chargeback query, in a real Prometheus.

#include <cmath>
#include <regex>

#include "common/base/text.hpp"
#include "tests/e2e/mig_machine.hpp"
#include "tests/e2e/prometheus.hpp"

namespace accelstat::test {
namespace {

std::string replaced(std::string text, const std::map<std::string, std::string>& changes) {
  for (const auto& [from, to] : changes) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

/// The dashboard's queries by panel or variable, in PromQL but for Grafana's variables.
std::multimap<std::string, std::string> dashboard_queries() {
  auto dashboard = nlohmann::json::parse(
      contents(source_dir() / "packaging/helm/accelstat/files/dashboard.json"));
  std::multimap<std::string, std::string> queries;
  for (auto& panel : dashboard["panels"]) {
    for (const auto& target : panel["targets"]) queries.emplace(panel["title"], target["expr"]);
  }
  for (const auto& variable : dashboard["templating"]["list"]) {
    if (variable["type"] != "query") continue;
    const std::string query = variable["query"];
    std::smatch parts;
    REQUIRE(std::regex_match(query, parts, std::regex{R"(label_values\((.*), (\w+)\))"}));
    // The series that have the label.
    queries.emplace(variable["name"],
                    fmt::format("{} unless on ({}) vector(1)", parts.str(1), parts.str(2)));
  }
  return queries;
}

/// As the manual gives it, on one line.
std::string chargeback_query() {
  const std::string page = contents(source_dir() / "docs/rules.md");
  std::string_view rest = std::string_view{page}.substr(page.find("## Chargeback"));
  rest.remove_prefix(rest.find("```promql") + 9);
  rest = rest.substr(0, rest.find("```"));
  std::string query;
  while (!trim(rest).empty()) query += fmt::format("{} ", take_word(rest));
  return replaced(std::string{trim(query)}, {{"( ", "("}, {" )", ")"}});
}

/// A ROCm job and a CUDA job, each a real process with a GPU of its own.
struct TwoJobs : ProbeMachine {
  static constexpr Duration kLength = 12s;

  /// A job's pod. NVML and KFD give its pid, and a probe connects with it.
  void put_in_pod(const Process& job, const std::string& name) {
    const Workload pod{.pod_namespace = name,
                       .pod = "job",
                       .container = "main",
                       .pod_uid = fmt::format("{:032}", job.pid()),
                       .container_id = fmt::format("{:064}", job.pid())};
    files.add_pod(pod);
    files.spawn(job.pid(), "job", fmt::format("/kubepods/pod{}/{}", pod.pod_uid, pod.container_id));
  }

  /// As the firmware and KFD show such work: an average, and the waves of an instant. Returns its
  /// seconds.
  double use_amd(pid_t pid, Duration on, Duration every) {
    const double share = seconds_of(on) / seconds_of(every);
    kfd.add_queue(pid, 500);
    files.set_attribute(amd_gpu(0), "gpu_busy_percent", fmt::format("{:.0f}", share * 100));
    const Time began = Clock::now();
    for (Time now = began; now < began + kLength; now = Clock::now()) {
      kfd.occupy(pid, 500, (now - began) % every < on ? 304 : 0);
      std::this_thread::sleep_for(10ms);
    }
    files.set_attribute(amd_gpu(0), "gpu_busy_percent", "0");
    return share * seconds_of(Clock::now() - began);
  }
};

}  // namespace

TEST_CASE("prometheus: the rules pass promtool's tests") {
  if (lacks_prometheus()) return;
  const Outcome outcome =
      run({find_program("promtool"), "test", "rules", source_dir() / "tests/e2e/rules_test.yaml"});
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == 0);
}

TEST_CASE("prometheus: every recording rule and dashboard query has data") {
  if (lacks_prometheus()) return;
  const Daemon daemon{{"--demo"}};
  MigMachine mig;
  mig.hold(10, 2, 1024);
  mig.work_in(2, "50 25 10");
  write_file(mig.folder / "jobs/0.2", "7\n");
  mig.start({"--collector.allocations.job-directory=" + (mig.folder / "jobs").native(),
             "--collector.kernel-names"});
  write_file(mig.folder / "names", "ncclDevKernel_Generic\n");
  const Process probed = mig.workload(MigMachine::cuda, "until {0}/end main 0 1",
                                      {"STAND_IN_NAMES=" + (mig.folder / "names").native()});
  const Prometheus prometheus{Prometheus::job(daemon) + Prometheus::job(*mig.daemon, "mig")};
  REQUIRE(
      eventually([&] { return prometheus.value_of("count(count_over_time(up[1h]) >= 5)") == 2; }));

  auto queries = dashboard_queries();
  nlohmann::json rules = prometheus.get("rules");
  for (const auto& group : rules["groups"]) {
    for (const auto& rule : group["rules"]) {
      CHECK(rule["health"] == "ok");
      if (rule["type"] == "recording") queries.emplace(rule["name"], rule["name"]);
    }
  }
  for (const char* label : {"pod", "unit", "slurm_job_id"}) {
    queries.emplace(label,
                    fmt::format("workload:accelstat_busy_seconds:rate5m{{{}!=''}} > 0", label));
  }
  CHECK(queries.size() > 30);
  for (const auto& [name, query] : queries) {
    const std::string promql = replaced(query, {{"$__range", "6h"},
                                                {"$__rate_interval", "1m"},
                                                {"$instance", ".*"},
                                                {"$device", ".*"},
                                                {"$process_id", ".*"},
                                                {" or vector(0)", ""}});
    INFO(name << ": " << promql);
    const std::vector<double> values = prometheus.values_of(promql);
    CHECK(!values.empty());
    CHECK(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }));
  }
  CHECK(prometheus.values_of("ALERTS{alertname!='AccelstatLosses', job!='mig'}").empty());
  CHECK(prometheus.value_of("ALERTS{alertname='AccelstatIdleAllocation', slurm_job_id='7'}") == 1);
}

TEST_CASE_METHOD(GpuMachine, "prometheus: chargeback finds jobs that are shorter than a scrape") {
  if (lacks_prometheus()) return;
  const std::string query = chargeback_query();
  CHECK_THAT(dashboard_queries().find("Chargeback")->second,
             has(replaced(query, {{"[1d]", "[$__range]"}})));
  const Daemon daemon{flags({"--no-collector.jobs", "--series.warmup=4s"})};
  const Prometheus prometheus{Prometheus::job(daemon)};
  REQUIRE(eventually([&] { return prometheus.value_of("up") == 1; }));

  // Each job is a new pod that works for 20 polls and a half, and ends without waiting for the
  // next.
  constexpr std::uint64_t kJobs = 12;
  constexpr double kPolls = 20.5;
  const auto work = [&](std::uint64_t job, double polls) {
    machine.files().open(
        1000 + job, 3, "/dev/dri/renderD128",
        fmt::format("drm-driver: i915\ndrm-client-id: {}\ndrm-engine-render: {:.0f} ns\n", job,
                    polls * static_cast<double>(job) * 1e6));
  };
  std::map<std::string, double> truth;
  for (std::uint64_t job = 1; job <= kJobs; ++job) {
    const Workload pod{.pod_namespace = job % 3 == 0 ? "vision" : "speech",
                       .pod = fmt::format("job-{}", job),
                       .container = "main",
                       .pod_uid = fmt::format("{:032}", job),
                       .container_id = fmt::format("{:064}", job)};
    machine.files().add_pod(pod);
    machine.files().spawn(1000 + job, "job",
                          fmt::format("/kubepods/pod{}/{}", pod.pod_uid, pod.container_id));
    truth[pod.pod_namespace] += kPolls * static_cast<double>(job) / 1000;
  }
  for (int polls = 1; polls < kPolls; ++polls) {
    for (std::uint64_t job = 1; job <= kJobs; ++job) work(job, polls);
    REQUIRE(daemon.reaches(polls * 78 / 1000.0, "accelstat_device_busy_seconds_total"));
  }
  for (std::uint64_t job = 1; job <= kJobs; ++job) {
    work(job, kPolls);
    machine.files().end(1000 + job);
  }

  // increase() extends a young series to the end of its window, by up to one scrape.
  REQUIRE(eventually([&] {
    return prometheus.value_of("min(count_over_time(accelstat_workload_busy_seconds_total[1d]))") >
           23;
  }));
  for (const auto& [name, seconds] : truth) {
    const double billed = prometheus.value_of(
        fmt::format("{} and on (namespace) accelstat_workload_busy_seconds_total{{namespace='{}'}}",
                    query, name));
    INFO(name << " used " << seconds << " s, and was billed for " << billed);
    CHECK(std::abs((billed / seconds) - 1) < 0.05);
  }
}

namespace {

void check_bills(TwoJobs& machine, Duration on, Duration every, const std::string& probe) {
  // The jobs' pods are in the folder that stands for /proc, under the jobs' real pids.
  const std::string work =
      probe == "lying" ? "launch a 0 1 1000000000 500 1" : "launch a 0 1 10 5 1";
  const Words environment = probe == "no" ? Words{"ACCELSTAT_PROBE_SOCKET=/dev/null"} : Words{};
  const std::string script = "await {0}/go " + work + " await {0}/end";
  const Process rocm_job = machine.workload(ProbeMachine::rocm, script, environment);
  const Process cuda_job = machine.workload(ProbeMachine::cuda, script, environment);
  machine.put_in_pod(rocm_job, "rocm");
  machine.put_in_pod(cuda_job, "cuda");
  machine.start_daemon({"--poll.interval=250ms", "--series.warmup=4s",
                        "--path.procfs=" + machine.files.host().procfs.native()});
  const Prometheus prometheus{Prometheus::job(*machine.daemon)};
  REQUIRE(eventually([&] { return prometheus.value_of("up") == 1; }));
  REQUIRE(machine.daemon->reaches(probe == "no" ? 0 : 2, "accelstat_probe_connections"));

  machine.touch("go");
  machine.use_nvidia(cuda_job.pid(), on, every, TwoJobs::kLength, stand_in::NvmlModel::sm, 1);
  const std::map<std::string, double> truth{
      {"cuda", seconds_of(TwoJobs::kLength) * seconds_of(on) / seconds_of(every)},
      {"rocm", machine.use_amd(rocm_job.pid(), on, every)}};
  // increase() extends a young series to the end of its window, by up to one scrape.
  REQUIRE(eventually([&] {
    return prometheus.value_of(
               "max(count_over_time(accelstat_workload_estimated_busy_seconds_total[1d]))") > 23;
  }));
  CHECK(prometheus.values_of("accelstat_workload_busy_seconds_total{namespace!=''} > 0").size() ==
        (probe == "no" ? 0 : 2));
  for (const auto& [name, seconds] : truth) {
    const double billed = prometheus.value_of(
        fmt::format("{} and on (namespace) label_replace(vector(1), 'namespace', '{}', '', '')",
                    chargeback_query(), name));
    fmt::print("{} with {} probe: used {:.2f} s, billed {:.2f} s\n", name, probe, seconds, billed);
    CHECK(std::abs((billed / seconds) - 1) < 0.1);
  }
}

}  // namespace

TEST_CASE_METHOD(TwoJobs, "prometheus: steady jobs with no probe are billed by the driver") {
  if (!lacks_prometheus()) check_bills(*this, 1s, 1s, "no");
}

TEST_CASE_METHOD(TwoJobs, "prometheus: steady jobs with a lying probe are billed by the driver") {
  if (!lacks_prometheus()) check_bills(*this, 1s, 1s, "lying");
}

TEST_CASE_METHOD(TwoJobs, "prometheus: steady jobs with a silent probe are billed by the driver") {
  if (!lacks_prometheus()) check_bills(*this, 1s, 1s, "silent");
}

TEST_CASE_METHOD(TwoJobs, "prometheus: bursty jobs with no probe are billed by the driver") {
  if (!lacks_prometheus()) check_bills(*this, 180ms, 600ms, "no");
}

TEST_CASE_METHOD(TwoJobs, "prometheus: bursty jobs with a lying probe are billed by the driver") {
  if (!lacks_prometheus()) check_bills(*this, 180ms, 600ms, "lying");
}

TEST_CASE_METHOD(TwoJobs, "prometheus: bursty jobs with a silent probe are billed by the driver") {
  if (!lacks_prometheus()) check_bills(*this, 180ms, 600ms, "silent");
}

}  // namespace accelstat::test
