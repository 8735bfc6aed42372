// The shipped rules, dashboard and the manual's queries, in a real Prometheus.

#include <cmath>
#include <iterator>
#include <regex>

#include "common/base/text.hpp"
#include "tests/e2e/gpu_machine.hpp"
#include "tests/e2e/probe_machine.hpp"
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

struct NamedQuery {
  std::string name;
  std::string text;
  int top = 0;  // of its panel, in Grafana's rows of 38 pixels
};
using Queries = std::vector<NamedQuery>;

/// The panels that begin above this are the first screen.
constexpr int kFirstScreen = 22;

nlohmann::json dashboard() {
  return nlohmann::json::parse(
      contents(source_dir() / "packaging/helm/accelstat/files/dashboard.json"));
}

/// In PromQL but for Grafana's variables.
Queries panel_queries() {
  nlohmann::json board = dashboard();
  Queries queries;
  for (auto& panel : board["panels"]) {
    for (auto& target : panel["targets"]) {
      queries.push_back({panel["title"].get<std::string>(), target["expr"].get<std::string>(),
                         panel["gridPos"]["y"].get<int>()});
    }
  }
  return queries;
}

NamedQuery panel(const std::string& title) {
  const Queries queries = panel_queries();
  const auto found = std::ranges::find(queries, title, &NamedQuery::name);
  REQUIRE((found != queries.end()));
  return *found;
}

/// For each menu, the series that have its label.
Queries menu_queries() {
  nlohmann::json board = dashboard();
  Queries queries;
  for (auto& variable : board["templating"]["list"]) {
    if (variable["type"] != "query") continue;
    const std::string query = variable["query"];
    std::smatch parts;
    REQUIRE(std::regex_match(query, parts, std::regex{R"(label_values\((.*), (\w+)\))"}));
    queries.push_back({parts.str(2), fmt::format("count by ({0}) ({1}) unless on ({0}) vector(1)",
                                                 parts.str(2), parts.str(1))});
  }
  return queries;
}

/// As Grafana sends it. The menus that are not in `chosen` are at "All".
std::string filled(const std::string& query, std::map<std::string, std::string> chosen = {}) {
  chosen.insert({{"$__range", "6h"}, {"$__rate_interval", "1m"}});
  for (const char* menu :
       {"$instance", "$device", "$namespace", "$pod", "$slurm_job_id", "$unit", "$process_id"}) {
    chosen.emplace(menu, ".*");
  }
  return replaced(query, chosen);
}

bool mentions(const std::string& text, const std::string& pattern) {
  return std::regex_search(text, std::regex{pattern});
}

bool is_of_dpa(const NamedQuery& query) { return mentions(query.text, "engine=\"dpa\""); }

/// What is in each promql fence of some Markdown.
std::vector<std::string> fences_of(const std::string& page) {
  constexpr std::string_view kOpening = "```promql";
  std::vector<std::string> fences;
  for (auto at = page.find(kOpening); at != std::string::npos; at = page.find(kOpening, at)) {
    at += kOpening.size();
    fences.emplace_back(trim(std::string_view{page}.substr(at, page.find("```", at) - at)));
  }
  return fences;
}

/// A query that compares with the past looks back 3 s.
Queries manual_queries() {
  std::vector<fs::path> pages{source_dir() / "README.md"};
  for (const auto& entry : fs::directory_iterator{source_dir() / "docs"}) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  Queries queries;
  for (const fs::path& page : pages) {
    for (const std::string& fence : fences_of(contents(page))) {
      queries.push_back({page.filename().native(),
                         std::regex_replace(fence, std::regex{R"(offset \d\w+)"}, "offset 3s")});
    }
  }
  return queries;
}

std::string chargeback_query() {
  const std::string page = contents(source_dir() / "docs/queries.md");
  return fences_of(page.substr(page.find("## Chargeback"))).at(0);
}

/// Waits until each query has given series, all with finite values.
void check_have_data(const Prometheus& prometheus, Queries queries) {
  const auto has_data = [&](const NamedQuery& query) {
    const std::vector<double> values = prometheus.values_of(filled(query.text));
    return !values.empty() &&
           std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  const bool all_have_data = eventually(
      [&] {
        while (!queries.empty() && has_data(queries.back())) queries.pop_back();
        return queries.empty();
      },
      120s);
  std::erase_if(queries, has_data);
  std::string lacking;
  for (const NamedQuery& query : queries)
    lacking += fmt::format("{}: {}\n", query.name, query.text);
  INFO(lacking);
  REQUIRE(all_have_data);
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
  Process promtool{
      {find_program("promtool"), "test", "rules", source_dir() / "tests/e2e/rules_test.yaml"}};
  // It computes for several seconds, which on a starved machine is more than the usual wait.
  REQUIRE(eventually([&] { return promtool.has_ended(); }, 170s));
  INFO(promtool.out() << promtool.err());
  CHECK(promtool.wait() == 0);
}

TEST_CASE("prometheus: every rule, panel and query of the manual has data on the demo") {
  if (lacks_prometheus()) return;
  const Daemon daemon{{"--demo", "--collector.ranges"}};
  const Prometheus prometheus{Prometheus::job(daemon)};
  REQUIRE(eventually([&] { return prometheus.value_of("up") == 1; }));

  Queries queries = manual_queries();
  CHECK(queries.size() > 10);
  std::ranges::copy(panel_queries(), std::back_inserter(queries));
  std::ranges::copy(menu_queries(), std::back_inserter(queries));
  nlohmann::json rules = prometheus.get("rules");
  REQUIRE(rules["groups"].size() == 2);
  for (const auto& group : rules["groups"]) {
    for (const auto& rule : group["rules"]) {
      if (rule["type"] == "recording") queries.push_back({"rule", rule["name"].get<std::string>()});
    }
  }
  for (const char* label : {"pod", "unit", "slurm_job_id"}) {
    queries.push_back(
        {label, fmt::format("workload:accelstat_busy_seconds:rate5m{{{}!=''}} > 0", label)});
  }
  queries.push_back({"alert", "ALERTS{alertname='AccelstatIdleAllocation', pod='notebook-0'}"});
  check_have_data(prometheus, queries);

  CHECK(eventually([&] {
    rules = prometheus.get("rules");
    return std::ranges::all_of(rules["groups"], [](const auto& group) {
      return std::ranges::all_of(group["rules"],
                                 [](const auto& rule) { return rule["health"] == "ok"; });
    });
  }));
  // The idle notebook is all that is wrong, though a slow machine may lose some of the demo's work.
  CHECK(eventually(
      [&] { return prometheus.value_of("count(ALERTS{alertname!='AccelstatLosses'})") == 1; }));
}

TEST_CASE("dashboard: every selector has the matchers of the menus that apply to it") {
  const std::regex selector{R"([\w:]*accelstat_[\w:]+(\{[^}]*\})?)"};
  for (const NamedQuery& query : panel_queries()) {
    INFO(query.name);
    CHECK(mentions(query.text, "accelstat_"));
    for (std::sregex_iterator each{query.text.begin(), query.text.end(), selector};
         each != std::sregex_iterator{}; ++each) {
      Words menus{"instance", "device"};
      if (mentions(each->str(), "^workload:|^accelstat_(workload_|kernel_|process_info)")) {
        menus.insert(menus.end(), {"namespace", "pod", "slurm_job_id", "unit"});
      }
      if (mentions(each->str(), "^accelstat_(process|thread)_")) {
        menus.emplace_back("process_id");
        // Only this series says which workload a process is in.
        CHECK_THAT(query.text, has("accelstat_process_info{"));
      }
      for (const std::string& menu : menus) {
        CHECK_THAT(each->str(), has(fmt::format("{0}=~\"${0}\"", menu)));
      }
    }
  }
}

TEST_CASE("prometheus: every panel is empty for a machine or a device that does not exist") {
  if (lacks_prometheus()) return;
  const Daemon daemon{{"--demo"}};
  const Prometheus prometheus{Prometheus::job(daemon)};
  check_have_data(prometheus, panel_queries());
  for (const NamedQuery& query : panel_queries()) {
    INFO(query.name);
    CHECK(prometheus.values_of(filled(query.text, {{"$instance", "none"}})).empty());
    CHECK(prometheus.values_of(filled(query.text, {{"$device", "none"}})).empty());
  }
}

TEST_CASE("prometheus: the bill names Slurm jobs, marks the demo, and has no DPA time") {
  if (lacks_prometheus()) return;
  const Daemon daemon{{"--demo"}};
  const Prometheus prometheus{Prometheus::job(daemon)};
  const std::string bill = filled(panel("Chargeback").text);
  const auto where = [](const std::string& label, const std::string& value) {
    return fmt::format(" and on ({0}) label_replace(vector(1), '{0}', '{1}', '', '')", label,
                       value);
  };
  check_have_data(prometheus, {{"DPA", "workload:accelstat_busy_seconds:rate5m{engine='dpa'} > 0"},
                               {"job", bill + where("owner", "Slurm job 4711")},
                               {"namespace", bill + where("owner", "research")}});

  const std::string gpus =
      "sum(increase(accelstat_workload_usage_seconds_total{device!='demo-bluefield'}[6h]))";
  for (const std::string& query : {bill, bill + where("note", "(simulated)"), chargeback_query()}) {
    INFO(query);
    const std::string agrees = fmt::format("abs(sum({}) - {}) < bool 1e-6", query, gpus);
    CHECK(eventually([&] { return prometheus.value_of(agrees) == 1; }));
  }
  for (const NamedQuery& query : panel_queries()) {
    if (is_of_dpa(query) || !mentions(query.text, "usage_seconds|:accelstat_busy")) continue;
    INFO(query.name);
    CHECK(prometheus.values_of(filled(query.text, {{"$device", "demo-bluefield"}})).empty());
  }
}

TEST_CASE("prometheus: the dashboard's first screen is full with one GPU's default metrics") {
  if (lacks_prometheus()) return;
  const Daemon daemon{{"--demo", "--no-collector.dpa", "--no-collector.oa", "--no-collector.sqtt",
                       "--no-collector.allocations", "--no-collector.kernel-names"}};
  // The demo's probe cannot be turned off, so what a probe reports is dropped here.
  const Prometheus prometheus{
      Prometheus::job(daemon, "accelstat",
                      "metric_relabel_configs: [{source_labels: [__name__], action: drop, regex: "
                      "'accelstat_(thread_.*|[a-z]+_(executions|busy_seconds)_total)'}]")};
  Queries queries;
  for (const std::string device :
       {"demo-nvidia-gpu", "demo-nvidia-mig", "demo-amd-gpu", "demo-intel-gpu"}) {
    for (const NamedQuery& query : panel_queries()) {
      if (query.top >= kFirstScreen || is_of_dpa(query)) continue;
      queries.push_back({query.name, filled(query.text, {{"$device", device}})});
    }
  }
  CHECK(queries.size() >= 40);
  check_have_data(prometheus, queries);
}

TEST_CASE_METHOD(GpuMachine, "prometheus: chargeback finds jobs that are shorter than a scrape") {
  if (lacks_prometheus()) return;
  const std::string query = chargeback_query();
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
    const double billed = prometheus.await_value_of(
        fmt::format("{} and on (namespace) accelstat_workload_busy_seconds_total{{namespace='{}'}}",
                    query, name));
    INFO(name << " used " << seconds << " s, and was billed for " << billed);
    CHECK(std::abs((billed / seconds) - 1) < 0.05);
    const double shown =
        prometheus.await_value_of(filled(panel("Chargeback").text, {{"$namespace", name}}));
    CHECK(std::abs((shown / seconds) - 1) < 0.05);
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
  // Over a range, since a slow scrape makes the series stale for a moment.
  const std::string reported =
      "max_over_time(accelstat_workload_busy_seconds_total{namespace!=''}[1d]) > 0";
  CHECK(prometheus.values_of(reported).size() == (probe == "no" ? 0 : 2));
  for (const auto& [name, seconds] : truth) {
    const double billed = prometheus.await_value_of(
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
