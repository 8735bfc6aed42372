#include "common/base/unix_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

namespace accelstat {
namespace {

namespace fs = std::filesystem;

/// Calls bind(2) or connect(2), and returns its errno. An address holds only 107 bytes, so a longer
/// path goes by way of a descriptor of its folder.
int at_address(int socket, const fs::path& path, int (*call)(int, const sockaddr*, socklen_t)) {
  if (socket < 0) return errno;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::string text = path;
  Descriptor folder;
  if (text.size() >= sizeof address.sun_path) {
    folder = Descriptor{::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC)};
    if (!folder) return errno;
    text = fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().native());
    if (text.size() >= sizeof address.sun_path) return ENAMETOOLONG;
  }
  text.copy(address.sun_path, text.size());
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

Descriptor new_socket(int type) { return Descriptor{::socket(AF_UNIX, type | SOCK_CLOEXEC, 0)}; }

Result<void> remove_stale(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status)) return {};
  if (!fs::is_socket(status)) return fail(Reason::failed, "it exists, and is not a socket");
  const int error = at_address(new_socket(SOCK_STREAM | SOCK_NONBLOCK).get(), path, ::connect);
  if (error == 0 || error == EAGAIN || error == EPROTOTYPE) {
    return fail(Reason::busy, "another program listens there");
  }
  fs::remove(path, ignored);
  return {};
}

}  // namespace

Result<Descriptor> bind_at(const fs::path& path, int type, const std::string& place) {
  if (const auto removed = remove_stale(path); !removed) return fail_at(place, removed.error());
  Descriptor socket = new_socket(type);
  if (const int error = at_address(socket.get(), path, ::bind); error != 0) {
    return fail_errno(error, place);
  }
  return socket;
}

Result<Descriptor> listen_to_all_at(const fs::path& path, int type, const std::string& place) {
  auto socket = bind_at(path, type, place);
  if (socket && (::chmod(path.c_str(), 0666) != 0 || ::listen(socket->get(), SOMAXCONN) != 0))
    return fail_errno(errno, place);
  return socket;
}

Result<Descriptor> connect_to(const fs::path& path, int timeout_seconds) {
  Descriptor socket = new_socket(SOCK_STREAM);
  const timeval timeout{timeout_seconds, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
  }
  if (const int error = at_address(socket.get(), path, ::connect); error != 0) {
    Failure failure = fail_errno(error, path.native());
    if (error == ECONNREFUSED) failure.value().reason = Reason::absent;
    return failure;
  }
  return socket;
}

ucred peer_of(int socket) {
  ucred peer{-1, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace accelstat
