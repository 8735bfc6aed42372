// Preloaded into the daemon: gives it the kernel of the simulated machine in $SIMULATED_MACHINE.

#include "collectors/simulated/intel_kernel.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace {

using accelstat::simulated::IntelKernel;

/// The simulation's own calls go to the real kernel.
thread_local bool is_inside = false;

template <class Call>
auto inside(Call call) {
  is_inside = true;
  static auto* const kernel = new IntelKernel{std::getenv("SIMULATED_MACHINE"), true};
  const auto result = call(*kernel);
  is_inside = false;
  return result;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

/// xe reads its timer as its fdinfo is read.
int open_fdinfo(IntelKernel& kernel, const char* path) {
  const auto stored = accelstat::read_file(path, 65536);
  if (!stored) return -1;
  std::string text;
  for (std::string_view rest = *stored; !rest.empty();) {
    const std::string_view line = accelstat::take_until(rest, '\n');
    text += line.starts_with("drm-total-cycles-")
                ? fmt::format("{}:\t{}\n", line.substr(0, line.find(':')),
                              kernel.card().timer_ticks(accelstat::Clock::now()))
                : fmt::format("{}\n", line);
  }
  const int file = ::memfd_create("fdinfo", MFD_CLOEXEC);
  return real<ssize_t(int, const char*, std::size_t)>("write")(file, text.data(), text.size()) < 0
             ? -1
             : file;
}

}  // namespace

// The C library's headers name the parameters otherwise.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int ioctl(int descriptor, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (is_inside) return real<int(int, unsigned long, ...)>("ioctl")(descriptor, request, argument);
  return inside([&](IntelKernel& kernel) { return kernel.ioctl(descriptor, request, argument); });
}

ssize_t read(int descriptor, void* buffer, std::size_t size) {
  if (is_inside) return real<ssize_t(int, void*, std::size_t)>("read")(descriptor, buffer, size);
  return inside([&](IntelKernel& kernel) {
    return kernel.read(descriptor, {static_cast<char*>(buffer), size});
  });
}

int mkdir(const char* path, mode_t mode) {
  if (is_inside) return real<int(const char*, mode_t)>("mkdir")(path, mode);
  return inside([&](IntelKernel& kernel) { return kernel.mkdir(path); });
}

int rmdir(const char* path) noexcept {
  if (is_inside) return real<int(const char*)>("rmdir")(path);
  return inside([&](IntelKernel& kernel) { return kernel.rmdir(path); });
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const auto mode = va_arg(rest, mode_t);
  va_end(rest);
  if (is_inside || !std::string_view{path}.starts_with(std::getenv("SIMULATED_MACHINE")) ||
      std::strstr(path, "/fdinfo/") == nullptr) {
    return real<int(const char*, int, ...)>("open")(path, flags, mode);
  }
  return inside([&](IntelKernel& kernel) { return open_fdinfo(kernel, path); });
}

// What _FORTIFY_SOURCE makes of an open() with no mode.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,cert-*)
int __open_2(const char* path, int flags) { return open(path, flags, 0); }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
