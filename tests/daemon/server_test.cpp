#include "daemon/http/server.hpp"

#include <utility>  // before Asio, which in Boost 1.74 forgets it

#include <boost/asio/io_context.hpp>
#include <deque>

#include "tests/support/client.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// Larger than a connection's buffers in the kernel.
constexpr std::size_t kBig = std::size_t{24} << 20U;

/// Answers /big with one shared page, /fresh with a new one as large, and the rest with the path.
class Served {
 public:
  explicit Served(const http::Limits& limits = {}, const std::string& host = "127.0.0.1")
      : server_(loop_, [this](const http::Request& request) { return answer(request); }, limits) {
    http::Listener listener = http::listen_on({host, 0}).value();
    address = listener.address;
    server_.add(std::move(listener));
    server_.start();
    thread_ = std::thread{[this] { loop_.run(); }};
  }
  Served(const Served&) = delete;
  Served& operator=(const Served&) = delete;
  ~Served() {
    loop_.stop();
    thread_.join();
  }

  /// Asks for `path`, and reads only the start of the answer.
  [[nodiscard]] Client stuck_reader(const std::string& path) const {
    Client client{address, true};
    client.send("GET " + path + " HTTP/1.1\r\n\r\n");
    REQUIRE(client.receive(false).status == 200);
    return client;
  }

  std::string address;

 private:
  http::Response answer(const http::Request& request) {
    if (request.path == "/big") return big_;
    if (request.path == "/fresh") return http::text_response(200, *big_.body);
    return http::text_response(200,
                               std::string{request.path} + (request.accepts_gzip ? " gzip" : ""));
  }

  http::Response big_ = http::text_response(200, std::string(kBig, 'x'));
  boost::asio::io_context loop_;
  http::Server server_;
  std::thread thread_;
};

}  // namespace

TEST_CASE_METHOD(Served, "http: one connection serves many requests and HEAD has no body") {
  Client client{address};
  CHECK(client.get("/a?x=1").body == "/a");
  CHECK(client.get("/b", "Accept-Encoding: gzip\r\n").body == "/b gzip");
  client.send("HEAD /four HTTP/1.1\r\n\r\nGET /last HTTP/1.1\r\nConnection: close\r\n\r\n");
  CHECK(client.receive(false).headers.at("content-length") == "5");
  CHECK(client.receive().body == "/last");
  CHECK(client.read_to_end() == 0);
}

TEST_CASE_METHOD(Served, "http: bad requests are refused and their connection is closed") {
  const auto status_of = [&](const std::string& request) {
    Client client{address};
    client.send(request);
    const int status = client.receive().status;
    CHECK(client.read_to_end() == 0);
    return status;
  };
  CHECK(status_of("POST /-/reload HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello") == 405);
  CHECK(status_of("\x16\x03\x01 not http\r\n\r\n") == 400);
  CHECK(status_of("GET / HTTP/1.1\r\nX: " + std::string(9000, 'x') + "\r\n\r\n") == 431);
  CHECK(status_of("GET /" + std::string(50'000, 'x')) == 431);
  std::string many = "GET / HTTP/1.1\r\n";
  for (int i = 0; i < 5000; ++i) many += "X: y\r\n";
  CHECK(status_of(many + "\r\n") == 431);
  // A body is never taken for the next request.
  CHECK(status_of("GET / HTTP/1.1\r\nContent-Length: 18\r\n\r\nGET / HTTP/1.1\r\n\r\n") == 200);
  CHECK(Client{address}.get("/ok", "X: " + std::string(7000, 'x') + "\r\n").status == 200);
}

TEST_CASE("http: it serves on IPv6") {
  if (lacks(has_ipv6_loopback(), "the address ::1")) return;
  const Served served{{}, "::1"};
  CHECK_THAT(served.address, has("[::1]:"));
  CHECK(Client{served.address}.get("/six").body == "/six");
}

TEST_CASE("http: each kind of slow client is dropped at its deadline") {
  SECTION("silent or dribbling") {
    const Served served{{.read = 300ms, .write = 1h, .idle = 1h}};
    CHECK(Client{served.address}.read_to_end() == 0);
    Client dribbler{served.address};
    dribbler.send("GET /");
    CHECK(eventually([&] { return !dribbler.send("x"); }));
  }
  SECTION("idle after a request") {
    const Served served{{.read = 1h, .write = 1h, .idle = 300ms}};
    Client client{served.address};
    CHECK(client.get("/").status == 200);
    CHECK(client.read_to_end() == 0);
  }
  SECTION("not reading") {
    const Served served{{.read = 1h, .write = 300ms, .idle = 1h}};
    Client client = served.stuck_reader("/big");
    CHECK(eventually([&] { return !client.send("x"); }));
  }
}

TEST_CASE("http: a crowd of slow clients neither keeps a scrape out nor cuts one short") {
  const Served served{{.read = 1h, .write = 1h, .idle = 1h, .connections = 16}};
  std::deque<Client> crowd;
  SECTION("idle") {
    Client scrape{served.address};
    scrape.send("GET /big HTTP/1.1\r\n\r\n");
    CHECK(Client{served.address}.get("/").status == 200);
    for (int i = 0; i < 100; ++i) {
      crowd.emplace_back(served.address).send(i % 2 == 0 ? "" : "GET /");
    }
    CHECK(Client{served.address}.get("/ok").body == "/ok");
    CHECK(scrape.receive().body.size() == kBig);
    CHECK(crowd.front().read_to_end() == 0);
  }
  SECTION("not reading") {
    for (int i = 0; i < 20; ++i) crowd.push_back(served.stuck_reader("/big"));
    Client scrape{served.address};
    for (int i = 0; i < 20; ++i) crowd.push_back(served.stuck_reader("/big"));
    CHECK(scrape.get("/big").body.size() == kBig);
  }
}

TEST_CASE("http: clients that do not read cannot hold many old pages") {
  const Served served{{.write = 1h}};
  std::deque<Client> crowd;
  for (int i = 0; i < 4; ++i) crowd.push_back(served.stuck_reader("/fresh"));
  CHECK(eventually([&] { return !crowd.front().send("x"); }));
  CHECK(crowd.back().send("x"));
}

}  // namespace accelstat::test
