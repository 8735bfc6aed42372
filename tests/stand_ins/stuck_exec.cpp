// Preloaded into the daemon: a process named "stuck" behaves as one does that hangs in exec. Linux
// holds its exec_update_lock meanwhile, for which a read of its stat file waits. Its descriptors'
// links wait here too, as the worst case.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string_view>

namespace {

void hang_if_stuck(int stat_file) {
  const int before = errno;
  std::array<char, 32> start{};
  const long size = ::syscall(SYS_pread64, stat_file, start.data(), start.size() - 1, 0);
  while (size > 0 && std::string_view{start.data()}.find(" (stuck) ") != std::string_view::npos)
    ::pause();
  errno = before;
}

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pread(int file, void* buffer, std::size_t size, off_t offset) {
  hang_if_stuck(file);
  return next<decltype(pread)>("pread")(file, buffer, size, offset);
}

extern "C" ssize_t readlinkat(int folder, const char* link, char* target, std::size_t size) {
  if (const auto file =
          static_cast<int>(::syscall(SYS_openat, folder, "../stat", O_RDONLY | O_CLOEXEC));
      file >= 0) {
    hang_if_stuck(file);
    ::syscall(SYS_close, file);
  }
  return next<decltype(readlinkat)>("readlinkat")(folder, link, target, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
