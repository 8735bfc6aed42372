#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

inline bool lacks_prometheus() {
  return lacks(!find_program("prometheus").empty() && !find_program("promtool").empty(),
               "prometheus and promtool on PATH; ./dev test provides them");
}

/// A real one, with the shipped rules.
class Prometheus {
 public:
  /// One of scrape_configs. `more` is its other keys, in YAML's flow style.
  static std::string job(const Daemon& daemon, const std::string& name = "accelstat",
                         const std::string& more = "") {
    return fmt::format("- {{job_name: {}, static_configs: [targets: ['{}']], {}}}\n", name,
                       daemon.address, more);
  }

  /// For a test in which no scrape may fail. A starved daemon may need more than the usual second.
  static std::string patient_job(const Daemon& daemon) {
    return job(daemon, "accelstat", "scrape_interval: 5s, scrape_timeout: 5s");
  }

  static fs::path rules() { return source_dir() / "packaging/helm/accelstat/files/rules.yaml"; }

  explicit Prometheus(const std::string& jobs)
      : process_({find_program("prometheus"), "--config.file=" + configure(jobs),
                  "--storage.tsdb.path=" + (folder_ / "data").native(),
                  "--web.listen-address=127.0.0.1:0"}),
        address_(process_.wait_for_log("msg=\"Listening on\" address=")) {}

  /// The data of a route below /api/v1/; null until it is ready, and for an error.
  [[nodiscard]] nlohmann::json get(const std::string& route) const {
    const Reply reply = Client{address_}.get("/api/v1/" + route);
    return reply.status == 200 ? nlohmann::json::parse(reply.body)["data"] : nlohmann::json{};
  }

  /// The value of each series.
  [[nodiscard]] std::vector<double> values_of(const std::string& query) const {
    std::string route = "query?query=";
    for (const unsigned char byte : query) route += fmt::format("%{:02X}", byte);
    nlohmann::json data = get(route);
    std::vector<double> values;
    for (const auto& series : data["result"]) {
      values.push_back(std::stod(series["value"][1].get<std::string>()));
    }
    return values;
  }

  /// The value of a query that gives one series; -1 for any other answer.
  [[nodiscard]] double value_of(const std::string& query) const {
    const std::vector<double> values = values_of(query);
    return values.size() == 1 ? values[0] : -1;
  }

  /// The same, once it has one. A scrape that outlasts its second makes all series stale.
  [[nodiscard]] double await_value_of(const std::string& query) const {
    double value = -1;
    eventually([&] { return (value = value_of(query)) != -1; });
    return value;
  }

 private:
  [[nodiscard]] std::string configure(const std::string& jobs) const {
    write_file(folder_ / "prometheus.yml",
               fmt::format("global: {{scrape_interval: 1s, evaluation_interval: 1s}}\n"
                           "rule_files: ['{}']\nscrape_configs:\n{}",
                           rules().native(), jobs));
    return folder_ / "prometheus.yml";
  }

  TempDir folder_;
  Process process_;
  std::string address_;
};

}  // namespace accelstat::test
