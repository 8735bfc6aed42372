#include "config/web.hpp"

#include "config/web_values.hpp"
#include "daemon/http/gate.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

Result<config::WebSettings> read_web(const std::string& text) {
  const TempDir folder;
  write_file(folder / "web.yaml", text);
  write_file(folder / "tls/a.crt", "from the file");
  return config::read_web_config(folder / "web.yaml");
}

}  // namespace

TEST_CASE("web config: every key of the toolkit is taken") {
  const std::string hash = "$2y$10$" + std::string(53, 'a');
  const auto web = read_web(R"(
tls_server_config:
  cert_file: tls/a.crt
  cert: in place
  key: |
    secret
  key_file: ""
  client_ca:
  client_ca_file: tls/a.crt
  client_auth_type: RequireAndVerifyClientCert
  client_allowed_sans: []
  min_version: TLS13
  max_version: TLS13
  cipher_suites: [TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256]
  curve_preferences: [X25519, CurveP256]
  prefer_server_cipher_suites: false
http_server_config:
  http2: true
  headers:
    Content-Security-Policy: |
      default-src 'none';
      img-src 'self'
    Strict-Transport-Security: max-age=60
    X-Content-Type-Options: nosniff
    X-Frame-Options: SAMEORIGIN
    X-XSS-Protection: 1
rate_limit: {interval: 1m0.5s, burst: 20}
basic_auth_users:
  alice: )" + hash)
                       .value();
  const config::TlsSettings tls = web.tls.value_or(config::TlsSettings{});
  CHECK(tls.certificate.text == "from the file");
  CHECK(tls.key.text == "secret\n");
  CHECK(tls.client_auth == config::ClientAuth{true, true, true});
  CHECK(tls.allowed_sans == std::set<std::string>{});
  CHECK(tls.curves == std::vector<std::string>{"X25519", "P-256"});
  CHECK(!tls.prefers_own_ciphers);
  CHECK(web.headers.size() == 5);
  CHECK(web.headers.at("Content-Security-Policy") == "default-src 'none'; img-src 'self'");
  CHECK(web.rate_limit == config::RateLimit{60'500ms, 20});
  CHECK(web.users.at("alice") == hash);
}

TEST_CASE("web config: one that asks for nothing is plain HTTP") {
  for (const char* text : {"", "# none\n", "tls_server_config:\nbasic_auth_users: {}\n",
                           "tls_server_config: {cert_file: '', key_file: ''}"}) {
    CHECK(read_web(text).value() == config::WebSettings{});
  }
}

TEST_CASE("web config: what could not take effect is refused") {
  const std::string tls = "tls_server_config:\n  cert: a\n  key: b\n  ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"basic_auth_user: {a: b}", "web.yaml:1: basic_auth_user: unknown key; did you mean basic_"},
      {tls + "client_cert_allowed_cn: a", "web.yaml:4: tls_server_config.client_cert_allowed_cn"},
      {tls + "cert: c", "tls_server_config.cert: is repeated"},
      {tls + "client_ca: c", "needs client_auth_type"},
      {tls + "client_allowed_sans: [a]", "needs client_auth_type"},
      {tls + "client_allowed_sans: a", "expected a list"},
      {tls + "client_auth_type: Require", "expected one of NoClientCert"},
      {tls + "client_ca_file: missing.crt", "missing.crt: No such file"},
      {tls + "max_version: TLS11", "must be TLS12 or TLS13"},
      {tls + "min_version: TLS13\n  max_version: TLS12", "below min_version"},
      {tls + "cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]", "unknown or insecure"},
      {tls + "curve_preferences: [P256]", "CurveP256"},
      {"tls_server_config: {min_version: TLS12}", "needs cert_file or cert"},
      {tls + "key_file: |\n    -----BEGIN\n    hunter2", "expected a path"},
      {"basic_auth_users: {'alice:hunter2': }", "alice: expected plain or quoted text"},
      {"rate_limit: {burst: 5}", "needs both"},
      {"tls_server_config: {cert: a}", "needs key_file or key"},
      {"tls_server_config: yes", "expected KEY: VALUE"},
      {"- a", "expected KEY: VALUE"},
      {"http_server_config: {headers: {Set-Cookie: a}}", "headers.Set-Cookie: unknown key"},
      {"http_server_config: {headers: {X-Frame-Options: allow}}", "deny, sameorigin"},
      {"basic_auth_users: {alice: hunter2}", "alice: expected a bcrypt hash"},
      {"basic_auth_users:\n  alice:\n", "alice: expected plain or quoted text"},
      {"rate_limit: {interval: 1s}", "burst of at least 1"},
      {"rate_limit: {interval: -1s, burst: 1}", "expected a duration"},
      {"rate_limit: {}\n---\nbasic_auth_users: {a: b}", "second YAML document"},
  };
  for (const auto& [text, error] : cases) {
    CAPTURE(text);
    const auto web = read_web(text);
    REQUIRE(!web);
    CHECK_THAT(web.error().message, has(error) && !has("hunter2"));
  }
}

TEST_CASE("web config: no guard is turned off without a restart") {
  const auto tls = [](const std::string& keys) {
    return read_web("tls_server_config: {cert: a, key: b, " + keys + "}").value();
  };
  const std::string strict = "client_auth_type: RequireAndVerifyClientCert, ";
  const http::Policy current{tls(strict + "client_ca: c, client_allowed_sans: [d]")};
  const std::string rest = ", client_ca: c, client_allowed_sans: [d]";
  for (const std::string& keys : {strict + "client_ca: c", strict + "client_allowed_sans: [d]",
                                  "client_auth_type: RequireAnyClientCert" + rest,
                                  "client_auth_type: VerifyClientCertIfGiven" + rest}) {
    const auto next = http::next_policy(current, tls(keys));
    REQUIRE(!next);
    CHECK_THAT(next.error().message, has("needs a restart"));
  }
}

TEST_CASE("web config: one peer's guesses cost another neither its turn nor its tokens") {
  http::FairQueue<int> queue;
  for (int guess = 1; guess <= 3; ++guess) queue.add("flood", guess);
  queue.add("scraper", 0);
  queue.add("flood", 4);
  CHECK(queue.least_deserving() == 1);
  CHECK(queue.next() == 4);
  CHECK(queue.next() == 0);

  http::Gate gate;
  gate.set_policy({{.users = {{"alice", ""}}, .rate_limit = {1h, 1}}});
  CHECK(gate.admit("flood", "", {}) == http::Verdict::unauthorized);
  CHECK(gate.admit("flood", "", {}) == http::Verdict::too_many);
  CHECK(gate.admit("scraper", "", {}) == http::Verdict::unauthorized);
}

TEST_CASE("web config: durations are Go's") {
  CHECK(config::parse_go_duration("1h1.5m").value() == 3690s);
  CHECK(config::parse_go_duration("250µs").value() == 250us);
  CHECK(config::parse_go_duration("1000").value() == 1us);
  for (const char* text : {"1d", "1.2.3s", "s", "1s5", "9999999h"}) {
    CHECK(!config::parse_go_duration(text));
  }
}

TEST_CASE("web config: a rate limit gives a token back each interval up to its burst") {
  TokenBucket bucket{3, 1};
  const auto taken_at = [&](Duration time) {
    int taken = 0;
    while (taken < 100 && bucket.take(Time{time})) ++taken;
    return taken;
  };
  CHECK(taken_at(10s) == 3);
  CHECK(taken_at(10'500ms) == 0);
  CHECK(taken_at(12s) == 2);
  CHECK(taken_at(1h) == 3);
}

}  // namespace accelstat::test
