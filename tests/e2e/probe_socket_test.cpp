// The probe socket, with packets written from docs/reference.md.

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "common/base/file.hpp"
#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

template <class... Fields>
std::string record(std::uint16_t type, Fields... fields) {
  std::string bytes;
  const auto add = [&](auto field) {
    bytes.append(reinterpret_cast<const char*>(&field), sizeof field);
  };
  add(type);
  add(static_cast<std::uint16_t>((4 + ... + sizeof fields)));
  (add(fields), ...);
  return bytes;
}

std::string hello(std::uint16_t version = 1) {
  return record(1, std::array{'A', 'C', 'S', 'T'}, version, std::uint16_t{1});
}
std::string greeting() { return hello() + record(2, 0U, 1U, std::array<char, 20>{"0000:03:00.0"}); }
std::string launched(std::uint64_t count, std::uint64_t thread = 0) {
  return record(3, 0U, thread, 1UL, count, 1000UL, 1UL);
}

class RawProbe {
 public:
  explicit RawProbe(const fs::path& path)
      : socket_(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{AF_UNIX, {}};
    path.native().copy(&address.sun_path[0], sizeof address.sun_path - 1);
    REQUIRE(::connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
  }

  void send(std::string packet, int passed = -1) const {
    iovec piece{packet.data(), packet.size()};
    struct {
      std::size_t size = CMSG_LEN(sizeof(int));
      int level = SOL_SOCKET;
      int type = SCM_RIGHTS;
      int descriptor = 0;
    } rights{.descriptor = passed};
    const msghdr message{nullptr, 0, &piece, 1, &rights, passed >= 0 ? sizeof rights : 0, 0};
    REQUIRE(::sendmsg(socket_.get(), &message, MSG_NOSIGNAL) > 0);
  }

  [[nodiscard]] bool is_closed() const {
    pollfd hung_up{socket_.get(), 0, 0};
    return ::poll(&hung_up, 1, 0) > 0;
  }

 private:
  Descriptor socket_;
};

}  // namespace

TEST_CASE_METHOD(ProbeMachine,
                 "probe socket: malformed input closes that one connection and is counted") {
  start_daemon();
  const RawProbe good{socket};
  good.send(greeting());
  const Descriptor unsealed{::memfd_create("trace", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  const std::string trace = record(6, 0U, 0UL, 1UL);
  const std::vector<std::pair<std::string, int>> packets{
      {"GET / HTTP/1.1\r\n\r\n", -1},
      {"x", -1},
      {launched(1), -1},
      {hello() + hello(), -1},
      {hello() + launched(1), -1},
      {greeting() + record(3, 0U), -1},
      {greeting() + std::string(4, '\0'), -1},
      {greeting() + launched(1).substr(0, 40), -1},
      {greeting() + std::string(20'000, 'x'), -1},
      {greeting() + trace, -1},
      {greeting() + trace, unsealed.get()},
      {greeting(), unsealed.get()}};
  for (const auto& [packet, passed] : packets) {
    const RawProbe bad{socket};
    bad.send(packet, passed);
    CHECK(eventually([&] { return bad.is_closed(); }));
  }
  CHECK(daemon->reaches(packets.size(), probe_errors, {{"reason", "malformed"}}));
  RawProbe{socket}.send(hello(2));
  CHECK(daemon->reaches(1, probe_errors, {{"reason", "version"}}));

  // What a later version may add: a type, and a field.
  good.send(record(77, 1UL) + record(3, 0U, 0UL, 1UL, 3UL, 1000UL, 1UL, 99UL));
  CHECK(daemon->reaches(3, "accelstat_process_executions_total",
                        {{"process_id", std::to_string(::getpid())}}));
  good.send(launched(UINT64_MAX));
  CHECK(daemon->reaches(1, losses, {{"reason", "implausible"}}));
  CHECK(daemon->scrape().sum("accelstat_device_executions_total") == 3);
}

TEST_CASE_METHOD(ProbeMachine, "probe socket: a descriptor that is slow to close holds up nobody") {
  const Descriptor listener{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  REQUIRE(::bind(listener.get(), name, size) + ::listen(listener.get(), 1) +
              ::getsockname(listener.get(), name, &size) ==
          0);
  start_daemon();
  Descriptor lingering{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const linger minute{1, 60};
  REQUIRE(::connect(lingering.get(), name, size) +
              ::setsockopt(lingering.get(), SOL_SOCKET, SO_LINGER, &minute, sizeof minute) ==
          0);
  const std::string unread(16 << 20, 'x');
  REQUIRE(::send(lingering.get(), unread.data(), unread.size(), MSG_DONTWAIT) > 0);

  daemon->process.signal(SIGSTOP);  // so that its copy is the last
  RawProbe{socket}.send(greeting() + record(6, 0U, 0UL, 1UL), lingering.get());
  lingering = {};
  daemon->process.signal(SIGCONT);
  RawProbe{socket}.send(greeting() + launched(3));
  CHECK(daemon->reaches(3, "accelstat_device_executions_total"));
}

TEST_CASE_METHOD(ProbeMachine, "probe socket: one user's connections are limited") {
  start_daemon();
  std::vector<RawProbe> probes;
  probes.reserve(300);
  while (probes.size() < 300) probes.emplace_back(socket);
  CHECK(eventually([&] {
    const Scrape page = daemon->scrape();
    return page.sum(probe_errors, {{"reason", "connections"}}) +
               page.sum("accelstat_probe_connections") ==
           300;
  }));
  CHECK(daemon->scrape().sum("accelstat_probe_connections") <= 256);
  probes.clear();
  CHECK(daemon->reaches(0, "accelstat_probe_connections"));
}

TEST_CASE_METHOD(ProbeMachine, "probe socket: the kernels of a refused probe are a loss") {
  start_daemon();
  std::vector<RawProbe> others;
  others.reserve(256);
  while (others.size() < 256) others.emplace_back(socket);
  REQUIRE(eventually([&] { return daemon->scrape().sum("accelstat_probe_connections") > 16; }));
  REQUIRE(workload(GENERATE(rocm, cuda), "launch worker 0 1 2500 600 1").wait() == 0);
  CHECK(daemon->reaches(600, losses, {{"reason", "refused"}}));
  CHECK(daemon->scrape().sum(losses) == 600);
}

TEST_CASE_METHOD(ProbeMachine,
                 "probe socket: threads past a user's limit count under their process") {
  start_daemon({"--series.limit=100000"});
  const RawProbe probe{socket};
  probe.send(greeting());
  for (std::uint64_t first = 100'000; first < 106'000; first += 300) {
    std::string packet;
    for (std::uint64_t thread = first; thread < first + 300; ++thread)
      packet += launched(1, thread);
    probe.send(packet);
  }
  CHECK(daemon->reaches(6000, "accelstat_process_executions_total"));
  CHECK(daemon->scrape().count(kernels) < 3000);
  CHECK(shows(probe_errors, {{"reason", "series"}}));
}

TEST_CASE_METHOD(ProbeMachine, "probe socket: a flood is read slowly and in full") {
  start_daemon();
  const RawProbe probe{socket};
  probe.send(greeting());
  const std::string packet = launched(1) + record(77, std::array<char, 16'000>{});
  int packets = 0;
  for (; packets < 5000 && (packets % 100 != 0 || daemon->scrape().sum(probe_errors) == 0);
       ++packets)
    probe.send(packet);
  CHECK(daemon->reaches(packets, "accelstat_device_executions_total"));
  CHECK(shows(probe_errors, {{"reason", "bytes"}}));
}

TEST_CASE_METHOD(ProbeMachine, "probe socket: a total may pass 64 bits") {
  start_daemon();
  const RawProbe probe{socket};
  probe.send(greeting());
  for (int record_count = 1; record_count <= 5120; record_count += 256) {
    std::string packet;
    for (int each = 0; each < 256; ++each) packet += record(3, 0U, 0UL, 1UL, 1UL, 1UL << 52U, 1UL);
    probe.send(packet);
    REQUIRE(daemon->reaches(record_count + 255, "accelstat_device_executions_total"));
  }
  CHECK(daemon->scrape().sum("accelstat_device_busy_seconds_total") == 23'058'430'092.13693952);
}

}  // namespace accelstat::test
