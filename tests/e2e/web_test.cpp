// The built daemon under a web config file, with curl and OpenSSL as its clients.

#include <openssl/evp.h>

#include <deque>

#include "tests/e2e/web_files.hpp"

namespace accelstat::test {
namespace {

std::string basic(const std::string& credentials) {
  std::string encoded((credentials.size() * 2) + 4, '\0');
  encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                 reinterpret_cast<const unsigned char*>(credentials.data()),
                                 static_cast<int>(credentials.size())));
  return "Authorization: Basic " + encoded + "\r\n";
}

int status_as(const Daemon& daemon, const std::string& credentials) {
  return Client{daemon.address}.get("/metrics", basic(credentials)).status;
}

/// Sends `input` through OpenSSL's own client, and returns what it says of the connection.
Outcome through_openssl(const Daemon& daemon, Words more, const std::string& input = "") {
  more.insert(more.begin(), {find_program("openssl"), "s_client", "-connect", daemon.address});
  return run(more, {.input = input});
}

}  // namespace

TEST_CASE("web: TLS serves whole pages and tells a plain client so") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  const Daemon daemon{{"--demo", "--demo.threads=2000", files.flag(WebFiles::kTls)}};
  CHECK_THAT(daemon.process.err(), has("metrics=https://"));
  CHECK(files.status(daemon) == 200);

  Outcome two{};
  eventually([&] {  // it serves after a second, even if its devices have not yet been polled
    two = through_openssl(daemon, {"-quiet"},
                          "GET /metrics HTTP/1.1\r\n\r\nGET /-/ready HTTP/1.0\r\n\r\n");
    return two.out.size() > 1'000'000 && two.out.ends_with("Ready: 5 devices.\n");
  });
  CHECK(two.status == 0);
  CHECK(two.out.size() > 1'000'000);
  CHECK(two.out.ends_with("Ready: 5 devices.\n"));

  const Reply plain = Client{daemon.address}.get("/metrics");
  CHECK(plain.status == 400);
  CHECK_THAT(plain.body, has("https://"));
}

TEST_CASE("web: each kind of client_auth_type lets in whom the toolkit would") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  files.issue("friend", "ca", "DNS:friend.test");
  files.issue("stranger", "", "DNS:friend.test");
  const auto [type, with_none, with_strangers] = GENERATE(table<std::string, int, int>({
      {"RequestClientCert", 200, 200},
      {"RequireAnyClientCert", 0, 200},
      {"VerifyClientCertIfGiven", 200, 0},
      {"RequireAndVerifyClientCert", 0, 0},
  }));
  const std::string version = GENERATE("TLS12", "TLS13");
  CAPTURE(type, version);
  const Daemon daemon{{files.flag(
      fmt::format("{}  client_ca_file: ca.crt\n  client_auth_type: {}\n  max_version: {}\n",
                  WebFiles::kTls, type, version))}};
  CHECK(files.status(daemon, files.as("friend")) == 200);
  CHECK(files.status(daemon) == with_none);
  CHECK(files.status(daemon, files.as("stranger")) == with_strangers);
}

TEST_CASE("web: client_allowed_sans matches a whole name of any kind") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  const Daemon daemon{{files.flag(std::string{WebFiles::kTls} + R"(
  client_ca_file: ca.crt
  client_auth_type: VerifyClientCertIfGiven
  client_allowed_sans: [a.test, a@b.test, 192.0.2.1, "2001:db8::1", "spiffe://b.test/a", client]
)")}};
  const auto status_with = [&](const std::string& sans) {
    files.issue("client", "ca", sans);
    return files.status(daemon, files.as("client"));
  };
  for (const char* sans : {"DNS:z.test,DNS:a.test", "email:a@b.test", "IP:192.0.2.1",
                           "IP:2001:db8:0:0:0:0:0:1", "URI:spiffe://b.test/a"}) {
    CHECK(status_with(sans) == 200);
  }
  CHECK(status_with("DNS:a.test.example,DNS:*.test,IP:192.0.2.10") == 0);
  CHECK(files.status(daemon) == 0);
}

TEST_CASE("web: versions and suites and curves are those of the file") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  const auto [keys, allowed, refused] = GENERATE(table<std::string, Words, Words>({
      {"min_version: TLS10", {"-tls1_2"}, {"-tls1_1", "-cipher", "ALL@SECLEVEL=0"}},
      {"min_version: TLS13", {"-tls1_3"}, {"-tls1_2"}},
      {"max_version: TLS12", {"-tls1_2"}, {"-tls1_3"}},
      {"cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA]",
       {"-tls1_2", "-cipher", "ECDHE-ECDSA-AES128-SHA"},
       {"-tls1_2", "-cipher", "AESGCM"}},
      {"cipher_suites: [TLS_AES_256_GCM_SHA384]", {"-tls1_3"}, {"-tls1_2"}},
      {"curve_preferences: [CurveP384, CurveP384]", {"-groups", "P-384"}, {"-groups", "X25519"}},
  }));
  CAPTURE(keys);
  const Daemon daemon{{files.flag(fmt::format("{}  {}\n", WebFiles::kTls, keys))}};
  CHECK(through_openssl(daemon, allowed).status == 0);
  CHECK_THAT(through_openssl(daemon, refused).err, has("alert"));
}

TEST_CASE("web: certificates rotate with no restart and a bad one changes nothing") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  const std::string old_key = contents(files.path("server.key"));
  Daemon daemon{{files.flag(WebFiles::kTls)}};
  Process old_connection{
      {find_program("openssl"), "s_client", "-quiet", "-connect", daemon.address},
      {.input = "GET /-/healthy HTTP/1.1\r\n\r\n"}};
  REQUIRE(eventually([&] { return old_connection.out().ends_with("Healthy.\n"); }));

  files.issue("ca", "", "DNS:new.test");
  CHECK(files.status(daemon) == 0);
  files.issue("server", "ca", "IP:127.0.0.1");
  CHECK(eventually([&] { return files.status(daemon) == 200; }));
  CHECK(old_connection.wait() != -1);

  const auto shows = [&](const std::string& line) {
    return through_openssl(daemon, {"-quiet"}, "GET /metrics HTTP/1.0\r\n\r\n").out.find(line) !=
           std::string::npos;
  };
  const std::string new_key = contents(files.path("server.key"));
  write_file(files.path("server.key"), old_key);
  daemon.process.wait_for_log("server.key: is not the key of the certificate");
  CHECK(shows("\naccelstat_config_last_reload_successful 0"));
  write_file(files.path("server.key"), new_key);
  CHECK(eventually([&] { return shows("\naccelstat_config_last_reload_successful 1"); }));

  files.write("");
  daemon.process.wait_for_log("needs a restart");
  CHECK(files.status(daemon) == 200);
}

TEST_CASE("web: passwords guard every route and follow the file") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  const std::string longest(72, 'p');
  const std::string bob = WebFiles::user("bob", longest);
  Daemon daemon{
      {files.flag("http_server_config: {headers: {X-Frame-Options: deny}}\n"
                  "basic_auth_users:\n" +
                  WebFiles::user("alice", "pass:wörd") + bob)}};
  for (const char* route : {"/metrics", "/", "/-/ready", "/nothing"}) {
    const Reply reply = Client{daemon.address}.get(route);
    CHECK(reply.status == 401);
    CHECK(reply.headers.at("www-authenticate") == "Basic");
    CHECK(reply.headers.at("x-frame-options") == "deny");
  }
  for (int again = 0; again < 2; ++again) {
    CHECK(status_as(daemon, "alice:pass:wörd") == 200);
    CHECK(status_as(daemon, "bob:" + longest + "unread") == 200);
    for (const std::string& wrong :
         Words{"alice:", "alice:pass", "nobody:pass:wörd", "bob:pass:wörd", "alice", ":",
               std::string{"alice:pass:wörd"} + '\0'}) {
      CHECK(status_as(daemon, wrong) == 401);
    }
  }
  for (const char* header : {"Basic", "Basic ====", "Basic !", "Bearer YWxpY2U6"}) {
    CHECK(Client{daemon.address}.get("/", fmt::format("Authorization: {}\r\n", header)).status ==
          401);
  }

  files.write("basic_auth_users:\n" + WebFiles::user("alice", "new"));
  CHECK(eventually([&] { return status_as(daemon, "bob:" + longest) == 401; }));
  CHECK(status_as(daemon, "alice:pass:wörd") == 401);
  CHECK(status_as(daemon, "alice:new") == 200);

  files.write("basic_auth_users:\n");
  daemon.process.wait_for_log("needs a restart");
  CHECK(Client{daemon.address}.get("/metrics").status == 401);
}

TEST_CASE("web: a scrape does not wait behind wrong passwords") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  // The guesses would take minutes, and a client gives up after 30 s.
  const Daemon daemon{{files.flag("basic_auth_users:\n" + WebFiles::user("alice", "right", 13))}};
  const bool is_first_scrape = GENERATE(false, true);
  if (!is_first_scrape) REQUIRE(status_as(daemon, "alice:right") == 200);
  std::deque<Client> guessers;
  for (int guess = 0; guess < 400; ++guess) {
    Client& guesser = guessers.emplace_back(daemon.address);
    // The first answer shows that the second request has been read.
    guesser.send(fmt::format("GET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n{}\r\n",
                             basic(fmt::format("alice:{}", guess))));
    REQUIRE(guesser.receive().status == 401);
  }
  CHECK(status_as(daemon, "alice:right") == 200);
}

TEST_CASE("web: strangers cannot use up the rate limit of those who have a password") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  const Daemon daemon{{files.flag("rate_limit: {interval: 1h, burst: 2}\nbasic_auth_users:\n" +
                                  WebFiles::user("alice", "right"))}};
  std::vector<int> statuses;
  for (const char* password : {"right", "wrong", "wrong", "right", "right", "right"}) {
    statuses.push_back(status_as(daemon, fmt::format("alice:{}", password)));
  }
  CHECK(statuses == std::vector{200, 401, 429, 200, 200, 429});
}

TEST_CASE("web: --config.check reads the certificates and the key") {
  if (lacks_web_tools()) return;
  const WebFiles files;
  const auto check = [&](const std::string& keys) {
    return run(accelstat({"--config.check", files.flag("tls_server_config: {" + keys + "}")}));
  };
  CHECK(check("cert_file: server.crt, key: " + in_quotes(contents(files.path("server.key"))))
            .status == 0);
  REQUIRE(run({find_program("openssl"), "pkey", "-aes128", "-passout", "pass:word", "-in",
               files.path("server.key"), "-out", files.path("locked.key")})
              .status == 0);
  const auto [keys, error] = GENERATE(table<std::string, std::string>({
      {"cert_file: server.crt, key_file: ca.key", "ca.key: is not the key of the certificate"},
      {"cert_file: server.crt, key_file: locked.key", "with no passphrase"},
      {"cert_file: server.key, key_file: server.key", "server.key: expected certificates"},
      {"cert_file: server.crt, key_file: server.key, client_ca: junk, "
       "client_auth_type: RequireAndVerifyClientCert",
       "client_ca: expected certificates"},
  }));
  const Outcome outcome = check(keys);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, has(error));
}

}  // namespace accelstat::test
