// Preloaded into the daemon on a real /proc that has no GPU. A descriptor's fdinfo is opened as
// usual, but then answered by the file $STAND_IN_CLIENTS/PID/fdinfo/NUMBER, if there is one. It
// also makes tracefs's instances, as the kernel does.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>
#include <string>

#include "collectors/simulated/tracefs.hpp"

namespace {

int open_file(const char* path, int flags, unsigned mode) {
  return static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

int open_or_answer(std::string_view path, int flags, unsigned mode) {
  const int real = open_file(std::string{path}.c_str(), flags, mode);
  if (real < 0 || !path.starts_with("/proc/") || path.find("/fdinfo/") == std::string_view::npos)
    return real;
  static const std::string folder = std::getenv("STAND_IN_CLIENTS");
  const int answer = open_file((folder + std::string{path.substr(5)}).c_str(), flags, mode);
  if (answer < 0) return real;
  ::close(real);
  return answer;
}

}  // namespace

// NOLINTBEGIN(*-inconsistent-declaration-parameter-name, *-reserved-identifier, cert-dcl*,
// *-identifier-naming)
extern "C" int __open_2(const char* path, int flags) { return open_or_answer(path, flags, 0); }

extern "C" int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const unsigned mode = (flags & O_CREAT) != 0 ? va_arg(more, unsigned) : 0;
  va_end(more);
  return open_or_answer(path, flags, mode);
}

extern "C" int mkdir(const char* path, mode_t mode) noexcept {
  if (std::filesystem::path{path}.parent_path().filename() != "instances")
    return static_cast<int>(::syscall(SYS_mkdirat, AT_FDCWD, path, mode));
  errno = accelstat::simulated::Tracefs::make_instance(path);
  return errno == 0 ? 0 : -1;
}
// NOLINTEND(*-inconsistent-declaration-parameter-name, *-reserved-identifier, cert-dcl*,
// *-identifier-naming)
