#pragma once

#include "common/base/text.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

inline bool lacks_web_tools() {
  return lacks(!find_program("openssl").empty() && !find_program("htpasswd").empty() &&
                   !find_program("curl").empty(),
               "openssl, htpasswd and curl; ./dev test installs them");
}

/// A web config file and its certificates, made by the tools that operators use.
struct WebFiles {
  static constexpr const char* kTls =
      "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";

  WebFiles() {
    issue("ca", "", "DNS:ca.test");
    issue("server", "ca", "IP:127.0.0.1");
  }

  /// Writes NAME.crt and NAME.key. With no `authority`, it signs itself.
  void issue(const std::string& name, const std::string& authority, const std::string& sans) const {
    Words command{find_program("openssl"), "req", "-x509", "-noenc", "-newkey", "ec"};
    command.insert(command.end(), {"-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=" + name,
                                   "-addext", "subjectAltName=" + sans, "-out", path(name + ".crt"),
                                   "-keyout", path(name + ".key")});
    if (!authority.empty()) {
      command.insert(command.end(),
                     {"-CA", path(authority + ".crt"), "-CAkey", path(authority + ".key")});
    }
    const Outcome made = run(command);
    INFO(made.err);
    REQUIRE(made.status == 0);
  }

  /// A line of basic_auth_users.
  static std::string user(const std::string& name, const std::string& password, int cost = 4) {
    const Outcome made =
        run({find_program("htpasswd"), "-nbBC", std::to_string(cost), "", password});
    REQUIRE(made.status == 0);
    return fmt::format("  {}: {}\n", name, trim(made.out).substr(1));
  }

  /// Returns the flag that names it.
  [[nodiscard]] std::string flag(const std::string& config) const {
    write(config);
    return "--web.config.file=" + path("web.yaml");
  }

  void write(const std::string& config) const { write_file(folder / "web.yaml", config); }
  [[nodiscard]] std::string path(const std::string& name) const { return folder / name; }

  /// The status of a scrape over TLS; 0 if there was no answer.
  [[nodiscard]] int status(const Daemon& daemon, Words more = {}) const {
    more.insert(more.begin(), {find_program("curl"), "--disable", "--silent", "--noproxy", "*",
                               "--cacert", path("ca.crt"), "--output", "/dev/null", "--write-out",
                               "%{http_code}", "https://" + daemon.address + "/metrics"});
    return std::stoi(run(more).out);
  }

  /// curl's flags for a client certificate.
  [[nodiscard]] Words as(const std::string& name) const {
    return {"--cert", path(name + ".crt"), "--key", path(name + ".key")};
  }

  TempDir folder;
};

}  // namespace accelstat::test
