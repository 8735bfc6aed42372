// The bytes that each probe sends, since a probe and a daemon of different releases must agree.

#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <set>

#include "common/base/file.hpp"
#include "tests/e2e/ranges_machine.hpp"
#include "tests/golden/golden.hpp"

namespace accelstat::test {
namespace {

/// Stands where the daemon would, and never answers.
class SilentListener {
 public:
  explicit SilentListener(const fs::path& path)
      : socket_(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    sockaddr_un address{AF_UNIX, {}};
    path.native().copy(&address.sun_path[0], sizeof address.sun_path - 1);
    REQUIRE(::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
    REQUIRE(::listen(socket_.get(), 1) == 0);
  }

  /// All that a process sent before it exited.
  [[nodiscard]] std::string received() const {
    const Descriptor peer{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    std::string bytes;
    std::array<char, 16384> packet{};
    for (ssize_t size = 0; (size = ::recv(peer.get(), packet.data(), packet.size(), 0)) > 0;) {
      bytes.append(packet.data(), static_cast<std::size_t>(size));
    }
    return bytes;
  }

 private:
  Descriptor socket_;
};

/// Whether a byte is part of a thread's id or of a measured time: see docs/reference.md.
bool varies(std::uint16_t type, std::size_t offset) {
  const std::map<std::uint16_t, std::set<std::size_t>> fields{
      {3, {8}}, {8, {8, 24}}, {9, {8, 24}}, {10, {8, 16, 24}}};
  return fields.contains(type) && fields.at(type).contains(offset / 8 * 8);
}

/// A line of hexadecimal for each record. Sorted, since their order depends on the probe's timer.
std::string listing(std::string_view bytes) {
  std::multiset<std::string> lines;
  while (bytes.size() >= 4) {
    std::array<std::uint16_t, 2> header{};
    std::memcpy(header.data(), bytes.data(), sizeof header);
    const auto [type, size] = header;
    REQUIRE((size >= 4 && size <= bytes.size()));
    std::string line;
    for (std::size_t offset = 0; offset < size; ++offset) {
      if (offset > 0 && offset % 4 == 0) line += ' ';
      line += varies(type, offset) ? ".." : fmt::format("{:02x}", std::uint8_t(bytes[offset]));
    }
    lines.insert(line + '\n');
    bytes.remove_prefix(size);
  }
  CHECK(bytes.empty());
  return fmt::format("{}", fmt::join(lines, ""));
}

}  // namespace

TEST_CASE_METHOD(ProbeMachine, "golden: the bytes of a GPU probe for one kernel") {
  const Platform platform = GENERATE(rocm, cuda);
  const SilentListener listener{socket};
  REQUIRE(workload(platform, "launch worker 0 7 5000 1 1").wait() == 0);
  check_golden(fs::path{platform.probe}.replace_extension(".txt"), listing(listener.received()));
}

TEST_CASE_METHOD(RangesMachine, "golden: the bytes of the ranges library") {
  const SilentListener listener{folder / "probe.sock"};
  REQUIRE(workload({"range 0 30 step batch", "mark 1 30 saved file", "end 0 30 stray"}).wait() ==
          0);
  check_golden("libaccelstat-ranges.txt", listing(listener.received()));
}

}  // namespace accelstat::test
