// The built daemon, scraped by a real Prometheus.

#include "tests/e2e/prometheus.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/e2e/web_files.hpp"

namespace accelstat::test {
namespace {

using Files = std::map<std::string, std::string>;

void check_four_dispatches(const Files& files, double instructions) {
  const TempDir watched;
  // A name that would spoil the whole scrape if it were not repaired and escaped.
  const Daemon daemon{{"--demo", "--collector.dpa.counter-type=event-tracer",
                       "--collector.sqtt.directory=g\"p\\u\n\xD0=" + watched.path().native()}};
  const Prometheus prometheus{Prometheus::patient_job(daemon)};
  REQUIRE(eventually([&] { return prometheus.value_of("up") == 1; }));

  for (const auto& [name, bytes] : files) write_file(watched / name, bytes);
  const std::string process = R"({process_id="382", device="g\"p\\u\n\ufffd", engine="shader"})";
  CHECK(eventually(
      [&] { return prometheus.value_of("accelstat_process_executions_total" + process) == 4; }));
  CHECK(prometheus.value_of("accelstat_process_instructions_total" + process) == instructions);
  CHECK(prometheus.value_of("min_over_time(up[5m])") == 1);

  CHECK(prometheus.await_value_of(
            "histogram_quantile(0.5, accelstat_dpa_execution_seconds_bucket)") > 0);
  const Outcome lint = run({find_program("promtool"), "check", "metrics"},
                           {.input = Client{daemon.address}.get("/metrics").body});
  INFO(lint.out << lint.err);
  // That name is released, and the demo has the metric once its first period has ended.
  const std::string findings = lint.out + lint.err;
  CHECK((findings == "accelstat_oa_counter metric name should not include type 'counter'\n" ||
         (findings.empty() && lint.status == 0)));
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

TEST_CASE("prometheus: it scrapes with a client certificate or a password and not without") {
  if (lacks_prometheus() || lacks_web_tools()) return;
  const WebFiles files;
  files.issue("prometheus", "ca", "DNS:prometheus.test");
  files.issue("stranger", "", "DNS:prometheus.test");
  write_file(files.path("passwords.yaml"), fmt::format("{}basic_auth_users:\n{}", WebFiles::kTls,
                                                       WebFiles::user("prometheus", "right", 10)));
  const Daemon by_password{{"--demo", "--web.config.file=" + files.path("passwords.yaml")}};
  const Daemon by_certificate{
      {"--demo", files.flag(std::string{WebFiles::kTls} +
                            "  client_ca_file: ca.crt\n"
                            "  client_auth_type: RequireAndVerifyClientCert\n")}};

  const auto tls = [&](const std::string& client) {
    const std::string identity =
        fmt::format("cert_file: '{0}.crt', key_file: '{0}.key'", files.path(client));
    return fmt::format("scheme: https, tls_config: {{ca_file: '{}', {}}}", files.path("ca.crt"),
                       client.empty() ? "" : identity);
  };
  const auto password = [&](const char* word) {
    return fmt::format("{}, basic_auth: {{username: prometheus, password: {}}}", tls(""), word);
  };
  const Prometheus prometheus{Prometheus::job(by_certificate, "good_cert", tls("prometheus")) +
                              Prometheus::job(by_certificate, "wrong_cert", tls("stranger")) +
                              Prometheus::job(by_certificate, "no_cert", tls("")) +
                              Prometheus::job(by_certificate, "no_tls") +
                              Prometheus::job(by_password, "good_password", password("right")) +
                              Prometheus::job(by_password, "wrong_password", password("wrong")) +
                              Prometheus::job(by_password, "no_password", tls(""))};
  REQUIRE(
      eventually([&] { return prometheus.value_of("count(count_over_time(up[1h]) > 2)") == 7; }));
  CHECK(eventually(
      [&] { return prometheus.value_of("count(accelstat_device_info{job=~'good.*'})") == 10; }));
  CHECK(prometheus.value_of("sum(max_over_time(up{job!~'good.*'}[1h]))") == 0);
}

}  // namespace accelstat::test
