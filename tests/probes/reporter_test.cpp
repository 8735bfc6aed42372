#include "probes/client/reporter.hpp"

#include <sys/socket.h>

#include "common/base/unix_socket.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

// NOLINTBEGIN(*-avoid-non-const-global-variables): a probe's hooks take no argument
probes::Reporter reporter;
int listener = -1;
std::atomic<int> descriptions = 0;
std::atomic<bool> has_hung_up = false;
// NOLINTEND(*-avoid-non-const-global-variables)

/// The reporter asks once before its kernels, and again as it adds a record of drops. The daemon
/// hangs up just then, so that this record's packet cannot be sent.
bool describe(std::uint32_t gpu, wire::Gpu& /*description*/) {
  if (gpu > 0 || ++descriptions == 1) return false;
  if (descriptions == 2) {
    const Descriptor connection{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
    ::shutdown(connection.get(), SHUT_RDWR);
    has_hung_up = true;
  }
  return true;
}

}  // namespace

TEST_CASE("reporter: a record of drops that could not be sent goes to the next daemon") {
  const TempDir folder;
  const Descriptor socket = bind_at(folder / "probe.sock", SOCK_SEQPACKET, "socket").value();
  listener = socket.get();
  REQUIRE(::listen(listener, 8) == 0);
  ::setenv(wire::kSocketVariable, (folder / "probe.sock").c_str(), 1);
  reporter.find_daemon();
  reporter.backlog.drop(0, wire::Drop::untimed, 7);
  reporter.start(wire::Platform::cuda,
                 {[](bool) {}, [](bool) {}, describe, [] { return std::uint64_t{1}; }, nullptr});
  REQUIRE(eventually([] { return has_hung_up.load(); }));

  const Descriptor next{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
  std::uint64_t untimed = 0;
  eventually([&] {
    std::array<char, wire::kLargestPacket> packet{};
    const ssize_t size = ::recv(next.get(), packet.data(), packet.size(), MSG_DONTWAIT);
    probes::for_each<wire::Dropped>(
        {packet.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))},
        [&](const wire::Dropped& drops) {
          untimed += drops.reason == wire::Drop::untimed ? drops.count : 0;
        });
    return untimed > 0;
  });
  reporter.finish();
  CHECK(untimed == 7);
}

}  // namespace accelstat::test
