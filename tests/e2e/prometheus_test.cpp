// The built daemon, scraped by a real Prometheus.

#include <nlohmann/json.hpp>

#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using Files = std::map<std::string, std::string>;

bool lacks_prometheus() {
  return lacks(!find_program("prometheus").empty() && !find_program("promtool").empty(),
               "prometheus and promtool on PATH; ./dev test provides them");
}

class Prometheus {
 public:
  explicit Prometheus(const std::string& target)
      : process_({find_program("prometheus"), "--config.file=" + configure(target),
                  "--storage.tsdb.path=" + (folder_ / "data").native(),
                  "--web.listen-address=127.0.0.1:0"}),
        address_(process_.wait_for_log("msg=\"Listening on\" address=")) {}

  /// The value of a query that gives one series; -1 for any other answer.
  [[nodiscard]] double value_of(const std::string& query) const {
    std::string path = "/api/v1/query?query=";
    for (const unsigned char byte : query) path += fmt::format("%{:02X}", byte);
    const Reply reply = Client{address_}.get(path);
    if (reply.status != 200) return -1;
    const auto result = nlohmann::json::parse(reply.body)["data"]["result"];
    return result.size() == 1 ? std::stod(result[0]["value"][1].get<std::string>()) : -1;
  }

 private:
  [[nodiscard]] std::string configure(const std::string& target) const {
    write_file(folder_ / "prometheus.yml", fmt::format(R"(
scrape_configs:
  - job_name: accelstat
    scrape_interval: 1s
    static_configs: [targets: ["{}"]]
)",
                                                       target));
    return folder_ / "prometheus.yml";
  }

  TempDir folder_;
  Process process_;
  std::string address_;
};

void check_four_dispatches(const Files& files, double instructions) {
  const TempDir watched;
  // A name that would spoil the whole scrape if it were not repaired and escaped.
  const Daemon daemon{{"--demo", "--collector.dpa.counter-type=event-tracer",
                       "--collector.sqtt.directory=g\"p\\u\n\xD0=" + watched.path().native()}};
  const Prometheus prometheus{daemon.address};
  REQUIRE(eventually([&] { return prometheus.value_of("up") == 1; }));

  for (const auto& [name, bytes] : files) write_file(watched / name, bytes);
  const std::string process = R"({process_id="382", device="g\"p\\u\n\ufffd", engine="shader"})";
  CHECK(eventually(
      [&] { return prometheus.value_of("accelstat_process_executions_total" + process) == 4; }));
  CHECK(prometheus.value_of("accelstat_process_instructions_total" + process) == instructions);
  CHECK(prometheus.value_of("min_over_time(up[5m])") == 1);

  CHECK(prometheus.value_of("histogram_quantile(0.5, accelstat_dpa_execution_seconds_bucket)") > 0);
  const Outcome lint = run({find_program("promtool"), "check", "metrics"},
                           {.input = Client{daemon.address}.get("/metrics").body});
  INFO(lint.out << lint.err);
  CHECK((lint.out + lint.err).empty());
  CHECK(lint.status == 0);
}

}  // namespace

TEST_CASE("prometheus: real traces of process 382 arrive in PromQL") {
  if (lacks_prometheus() || lacks(fs::exists(sqtt_captures()), kCapturesHint)) return;
  Files files;
  for (const int dispatch : {1, 2, 5, 6}) {
    const std::string name = fmt::format("382_26423_shader_engine_0_{}.att", dispatch);
    files[name] =
        contents(sqtt_captures() / fmt::format("gfx950_v3_hk_dispatch{}", dispatch) / name);
  }
  check_four_dispatches(files, 615'292);
}

TEST_CASE("prometheus: generated traces of process 382 arrive in PromQL") {
  if (lacks_prometheus()) return;
  Files files;
  double instructions = 0;
  for (const unsigned gfx : {9, 10, 11, 12}) {
    const auto trace = simulated::generate_trace({gfx, 200, 100});
    files[fmt::format("382_26423_shader_engine_0_{}.att", gfx)] = trace.bytes;
    instructions += static_cast<double>(trace.truth.instructions.sum());
  }
  check_four_dispatches(files, instructions);
}

}  // namespace accelstat::test
