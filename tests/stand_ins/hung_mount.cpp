// Preloaded into the daemon: any folder named "hung" behaves as one on a dead NFS server does.

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

extern "C" int inotify_add_watch(int descriptor, const char* path, std::uint32_t mask) {
  while (std::strstr(path, "/hung") != nullptr) ::pause();
  return static_cast<int>(::syscall(SYS_inotify_add_watch, descriptor, path, mask));
}
