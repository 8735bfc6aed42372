#include "collectors/probes/link.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

namespace accelstat::probes {
namespace {

/// fstat() is new in glibc 2.33.
bool read_status(int descriptor, struct stat& status) {
  return ::syscall(SYS_fstat, descriptor, &status) == 0;
}

}  // namespace

void GuardedDescriptor::take(int number) {
  close();
  // A program that has closed its standard streams may still print to them.
  if (number >= 0 && number <= STDERR_FILENO) {
    const int low = std::exchange(number, ::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    ::close(low);
  }
  struct stat status{};
  is_open_ = read_status(number, status);
  number_ = number;
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

int GuardedDescriptor::get() {
  struct stat status{};
  is_open_ = is_open_ && read_status(number_, status) && status.st_dev == device_ &&
             status.st_ino == inode_;
  return is_open_ ? number_ : -1;
}

void GuardedDescriptor::close() {
  if (get() >= 0) ::close(number_);
  is_open_ = false;
}

void Link::find_socket() {
  const char* path = ::secure_getenv(wire::kSocketVariable);
  if (path == nullptr || *path == '\0') path = wire::kDefaultSocket;
  address_.sun_family = AF_UNIX;
  const std::size_t length = std::strlen(path);
  if (length < sizeof address_.sun_path) std::memcpy(&address_.sun_path, path, length + 1);
}

bool Link::connect() {
  if (address_.sun_path[0] == '\0') return false;
  socket_.take(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int socket = descriptor();
  if (socket < 0) return false;
  if (::connect(socket, reinterpret_cast<const sockaddr*>(&address_), sizeof address_) != 0) {
    close();
  }
  return descriptor() >= 0;
}

void Link::close() { socket_.close(); }

bool Link::flush() {
  if (unsent_size_ == 0) return true;
  const int socket = descriptor();
  if (socket < 0) return false;
  if (::send(socket, unsent_.data(), unsent_size_, MSG_NOSIGNAL | MSG_DONTWAIT) > 0) {
    unsent_size_ = 0;
  } else if (errno != EAGAIN && errno != EINTR && errno != ENOBUFS && errno != ENOMEM) {
    close();
  }
  return unsent_size_ == 0;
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
  const ssize_t size = ::recv(socket, received_.data(), received_.size(), MSG_DONTWAIT);
  if (size > 0) return {received_.data(), static_cast<std::size_t>(size)};
  if (size == 0 || (errno != EAGAIN && errno != EINTR)) close();
  return {};
}

}  // namespace accelstat::probes
