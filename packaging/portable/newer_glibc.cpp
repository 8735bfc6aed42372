// All that Debian 12's archives want of a glibc newer than 2.28.

#include <sys/random.h>

#include <cerrno>
#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/// For yaml-cpp. 0 is always safe: reference counts are then atomic.
char __libc_single_threaded = 0;

/// For libxcrypt.
void arc4random_buf(void* buffer, std::size_t size) noexcept {
  for (auto* next = static_cast<char*>(buffer); size > 0;) {
    const ssize_t count = ::getrandom(next, size, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) std::abort();
    next += count;
    size -= static_cast<std::size_t>(count);
  }
}
}
// NOLINTEND(readability-identifier-naming)
