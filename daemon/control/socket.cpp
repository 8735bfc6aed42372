#include "daemon/control/socket.hpp"

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <vector>

#include "common/base/text.hpp"
#include "common/base/unix_socket.hpp"

namespace accelstat::control {
namespace {

namespace fs = std::filesystem;

bool has_group(int socket, gid_t group) {
  std::vector<gid_t> groups(NGROUPS_MAX);
  auto bytes = static_cast<socklen_t>(groups.size() * sizeof(gid_t));
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &bytes) != 0) return false;
  groups.resize(bytes / sizeof(gid_t));
  return std::ranges::count(groups, group) > 0;
}

/// Not through NSS, as a directory server could hold up the event loop.
std::string name_of_user(std::uint64_t uid) {
  const std::string users = read_file("/etc/passwd", std::size_t{4} << 20U).value_or("");
  for (std::string_view rest = users; !rest.empty();) {
    std::string_view entry = take_until(rest, '\n');
    const std::string_view name = take_until(entry, ':');
    take_until(entry, ':');
    if (parse_decimal(take_until(entry, ':')) == uid) return std::string{name};
  }
  return uid == 0 ? "root" : fmt::format("user {}", uid);
}

/// A message of one piece, with room for one descriptor.
struct Message {
  Message(char* bytes, std::size_t size) : piece{bytes, size} {
    header.msg_iov = &piece;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  iovec piece;
  msghdr header{};
};

}  // namespace

Result<gid_t> find_group(const std::string& group) {
  if (const auto number = parse_decimal(group); number && *number < UINT32_MAX) {
    return static_cast<gid_t>(*number);
  }
  std::vector<char> members(std::size_t{1} << 20U);
  struct group entry{};
  struct group* found = nullptr;
  ::getgrnam_r(group.c_str(), &entry, members.data(), members.size(), &found);
  if (found != nullptr) return found->gr_gid;
  return fail(Reason::absent, "--control.group: there is no group {}", in_quotes(group));
}

Result<Descriptor> listen_at(const fs::path& path, std::optional<gid_t> group) {
  const std::string place = fmt::format(
      "cannot use the control socket {} (choose another with --control.socket)", path.native());
  auto socket = bind_at(path, SOCK_STREAM, place);
  if (!socket) return socket;
  if (group && ::lchown(path.c_str(), static_cast<uid_t>(-1), *group) != 0) {
    return fail_errno(
        errno,
        "cannot give the control socket to --control.group (the daemon must be in it, or root)");
  }
  if (::chmod(path.c_str(), group ? 0660 : 0600) != 0 || ::listen(socket->get(), SOMAXCONN) != 0) {
    return fail_errno(errno, place);
  }
  return socket;
}

std::string user_of_peer(int socket) {
  const ucred peer = peer_of(socket);
  const std::uint64_t login =
      parse_decimal(read_attribute(fmt::format("/proc/{}/loginuid", peer.pid)))
          .value_or(UINT32_MAX);
  if (login == UINT32_MAX || login == peer.uid) return name_of_user(peer.uid);
  return fmt::format("{} as {}", name_of_user(login), name_of_user(peer.uid));
}

bool is_trusted(int socket, std::optional<gid_t> group) {
  const ucred peer = peer_of(socket);
  return peer.uid == 0 || peer.uid == ::geteuid() ||
         (group && (peer.gid == *group || has_group(socket, *group)));
}

bool send_byte(int socket, char byte, const Descriptor& passed) {
  Message message{&byte, 1};
  if (passed) {
    const int number = passed.get();
    cmsghdr* control = CMSG_FIRSTHDR(&message.header);
    control->cmsg_len = CMSG_LEN(sizeof number);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(control), &number, sizeof number);
  } else {
    message.header.msg_controllen = 0;
  }
  return ::sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

Result<Received> receive_line(int socket) {
  constexpr std::size_t kLongestLine = std::size_t{16} << 20U;
  Received received;
  std::array<char, 4096> buffer{};
  while (!received.bytes.ends_with('\n')) {
    if (received.bytes.size() >= kLongestLine)
      return fail(Reason::corrupt, "the answer is larger than the limit of 16 MiB");
    Message message{buffer.data(), buffer.size()};
    const ssize_t count = ::recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC);
    if (count < 0 && errno == EINTR) continue;  // as after Ctrl-Z and fg
    if (count < 0 && errno == EAGAIN) return fail(Reason::failed, "the daemon does not answer");
    if (count <= 0) return fail(Reason::failed, "the daemon hung up before it had answered");
    received.bytes.append(buffer.data(), static_cast<std::size_t>(count));
    const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
    if (control != nullptr && control->cmsg_type == SCM_RIGHTS &&
        control->cmsg_len >= CMSG_LEN(sizeof(int))) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(control), sizeof number);
      received.passed = Descriptor{number};
    }
  }
  return received;
}

}  // namespace accelstat::control
