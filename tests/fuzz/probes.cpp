#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "collectors/host/probe_server/probe_peer.hpp"
#include "probes/client/link.hpp"
#include "tests/fuzz/books.hpp"

namespace accelstat::fuzz {
namespace {

Seeds probe_seeds() {
  using wire::make;
  auto ranges = make<wire::Ranges>(std::uint16_t{2}, std::uint16_t{1}, 5U, 2U, 9U);
  auto range = make<wire::Range>(std::uint16_t{6}, std::uint16_t{1}, 5U, 2U, 9U, 1U, 30U);
  auto name = make<wire::KernelName>(std::uint16_t{3}, std::uint16_t{0}, 1U);
  name.header.size += 3;
  ranges.header.size += 2;
  range.header.size += 6;
  return {
      bytes_of(make<wire::Hello>(wire::kMagic, wire::kVersion, wire::Platform::rocm),
               make<wire::Gpu>(0U, 1U, decltype(wire::Gpu::address){"0000:03:00.0"}), name) +
          "add" +
          bytes_of(make<wire::Kernels>(0U, 5U, 1U, 2U, 3U, 4U),
                   make<wire::Dispatch>(0U, 5U, 1U, 2U, 3U),
                   make<wire::Dropped>(0U, wire::Drop::untimed, 0U, 1U),
                   make<wire::Trouble>(wire::Fault::refused, 1U), make<wire::GrantEnded>(0U),
                   make<wire::Trace>(0U, 5U, 1U)),
      bytes_of(make<wire::Hello>(wire::kMagic, wire::kVersion, wire::Platform::ranges), ranges) +
          "ab" + bytes_of(range) + std::string{'a', 0, 'b', 0, 'c', 0} +
          bytes_of(make<wire::Trace>(0U, 5U, 1U))};
}

void send_with_trace(const Descriptor& socket, std::string_view packet) {
  const Descriptor memory{::memfd_create("trace", MFD_ALLOW_SEALING | MFD_CLOEXEC)};
  ::fcntl(memory.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK);
  std::string bytes{packet};
  iovec piece{bytes.data(), bytes.size()};
  struct {
    std::array<char, sizeof(cmsghdr)> header{};
    int descriptor;
  } rights{.descriptor = memory.get()};
  store(rights.header.data(), cmsghdr{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS});
  const msghdr message{nullptr, 0, &piece, 1, &rights, CMSG_LEN(sizeof(int)), 0};
  ::sendmsg(socket.get(), &message, MSG_NOSIGNAL);
}

void take_packet(std::string_view input) {
  probes::for_each<wire::TraceGrant>(
      input, [](const wire::TraceGrant&) {});  // as a probe reads the daemon's
  host::ProbeHub hub;
  hub.has_timeline = true;
  const std::string gpu = "0000:03:00.0";
  hub.subscribe(gpu, wire::Platform::rocm);
  hub.request_trace(gpu, 100);
  hub.subscribe("host", wire::Platform::ranges);
  static const auto proc = std::make_shared<host::Proc>(scratch(), scratch());
  host::ProbePeer::Setting setting{proc, hub, hub.subscriptions(), [](auto&&...) {}};
  host::ProbeTenant tenant{1};
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()) == 0);
  const Descriptor probe{ends[0]};
  const host::Identity process{.process = host::HostTask{5}};
  host::ProbePeer peer{1, Descriptor{ends[1]}, std::make_shared<host::Identity>(process), tenant,
                       setting};
  // The end is a second packet, which may bring a trace.
  const std::string_view last = input.substr(growth(sizeof(wire::Trace), input.size()));
  ::send(probe.get(), input.data(), input.size() - last.size(), 0);
  if (peer.read(Clock::now())) {
    peer.follow_subscriptions(Clock::now());
    if (peer.could_trace(gpu, Clock::now())) peer.take_grant(gpu, Clock::now());
    send_with_trace(probe, last);
    peer.read(Clock::now());
  }
  for (const auto& [who, span] : hub.take("host").spans.kept) Books::check(span);
}

}  // namespace

std::vector<Target> probe_targets() { return {{"probes", probe_seeds, take_packet}}; }

}  // namespace accelstat::fuzz
