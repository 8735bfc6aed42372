#include "collectors/host/probe_server/discard.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <atomic>
#include <system_error>
#include <thread>

namespace accelstat::host {

void discard(Descriptor descriptor) {
  static std::atomic<int> closers = 0;
  if (!descriptor) return;
  const linger at_once{0, 0};
  ::setsockopt(descriptor.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  if (closers >= 64) return;
  ++closers;
  try {
    std::thread{[doomed = std::move(descriptor)]() mutable {
      doomed = {};
      --closers;
    }}.detach();
  } catch (const std::system_error&) {
    --closers;
  }
}

void hang_up(Descriptor socket) {
  ::shutdown(socket.get(), SHUT_RDWR);
  int unread = 0;
  if (::ioctl(socket.get(), FIONREAD, &unread) == 0 && unread > 0) discard(std::move(socket));
}

}  // namespace accelstat::host
