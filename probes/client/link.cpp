#include "probes/client/link.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace accelstat::probes {
namespace {

bool is_listened_on(const sockaddr_un& address) {
  const int socket = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (socket < 0) return false;
  const bool has_listener =
      ::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno == EAGAIN;
  ::close(socket);
  return has_listener;
}

}  // namespace

std::uint64_t milliseconds_now() { return nanoseconds_now() / 1'000'000; }

void Link::find_socket() {
  const char* path = ::secure_getenv(wire::kSocketVariable);
  if (path == nullptr || *path == '\0') path = wire::kDefaultSocket;
  address_.sun_family = AF_UNIX;
  const std::size_t length = std::strlen(path);
  if (length < sizeof address_.sun_path) std::memcpy(&address_.sun_path, path, length + 1);
}

bool Link::has_file(const char* suffix) const {
  std::array<char, sizeof address_.sun_path + 16> path{};
  return address_.sun_path[0] != '\0' &&
         std::snprintf(path.data(), path.size(), "%s%s", &address_.sun_path[0], suffix) > 0 &&
         ::access(path.data(), F_OK) == 0;
}

bool Link::daemon_takes_traces() const {
  // A daemon that was killed leaves the file.
  return has_file(wire::kTracesSuffix) && is_listened_on(address_);
}

bool Link::connect(wire::Platform platform) {
  if (address_.sun_path[0] == '\0') return false;
  socket_.take(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int socket = descriptor();
  if (socket < 0) return false;
  const int buffer_bytes = 212992;  // Linux doubles it
  ::setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  if (::connect(socket, reinterpret_cast<const sockaddr*>(&address_), sizeof address_) != 0) {
    is_turned_away_ = errno == EAGAIN;  // its queue is full
    socket_.close();
    return false;
  }
  is_turned_away_ = false;
  connected_at_ = milliseconds_now();
  add(wire::make<wire::Hello>(wire::kMagic, wire::kVersion, platform));
  flush();
  return true;
}

void Link::note_hang_up() {
  socket_.close();
  refused_until_ = connected_at_ + 1000;
}

void Link::leave_to_parent() {
  socket_.close();
  unsent_size_ = 0;
  refused_until_ = 0;
  is_turned_away_ = false;
}

bool Link::flush() {
  if (unsent_size_ == 0) return true;
  const int socket = descriptor();
  if (socket < 0) return false;
  if (::send(socket, unsent_.data(), unsent_size_, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) {
    unsent_size_ = 0;
  } else if (errno != EAGAIN && errno != EINTR && errno != ENOBUFS && errno != ENOMEM) {
    listen([](std::span<const char>) {});  // for the reason
    note_hang_up();
  }
  return unsent_size_ == 0;
}

/// Linux calls a Unix socket writable while at most a quarter of its buffer is taken.
bool Link::is_writable_by(std::uint64_t deadline) {
  pollfd daemon{descriptor(), POLLOUT, 0};
  const std::uint64_t now = milliseconds_now();
  return daemon.fd >= 0 && now < deadline &&
         ::poll(&daemon, 1, static_cast<int>(deadline - now)) > 0;
}

bool Link::flush_by(std::uint64_t deadline) {
  while (!flush()) {
    if (!is_writable_by(deadline)) return false;
  }
  return true;
}

bool Link::has_slack_by(std::uint64_t deadline) {
  return flush_by(deadline) && is_writable_by(deadline);
}

std::span<const char> Link::take_unsent() {
  return {unsent_.data(), std::exchange(unsent_size_, 0)};
}

bool Link::send_with(const wire::Trace& record, int passed) {
  wire::Trace bytes = record;
  iovec piece{&bytes, sizeof bytes};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof passed)> control{};
  msghdr message{};
  message.msg_iov = &piece;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(sizeof passed);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &passed, sizeof passed);
  const int socket = descriptor();
  return socket >= 0 && ::sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

std::span<const char> Link::receive() {
  const int socket = descriptor();
  if (socket < 0) return {};
  ssize_t size = ::recv(socket, received_.data(), received_.size(), MSG_DONTWAIT);
  // A daemon that hung up with packets unread gives this once, before its own last packets.
  if (size < 0 && errno == ECONNRESET)
    size = ::recv(socket, received_.data(), received_.size(), MSG_DONTWAIT);
  if (size > 0) {
    const std::span<const char> packet{received_.data(), static_cast<std::size_t>(size)};
    for_each<wire::Refused>(packet, [this](const wire::Refused&) { is_turned_away_ = true; });
    return packet;
  }
  if (size == 0 || (errno != EAGAIN && errno != EINTR)) note_hang_up();
  return {};
}

}  // namespace accelstat::probes
