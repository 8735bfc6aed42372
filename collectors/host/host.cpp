#include "collectors/host/host.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace accelstat {
namespace {

auto uninterrupted(auto call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace

int Kernel::ioctl(int descriptor, unsigned long request, void* argument) {
  return uninterrupted([&] { return ::ioctl(descriptor, request, argument); });
}

ssize_t Kernel::read(int descriptor, std::span<char> buffer) {
  // NOLINTNEXTLINE(*.BlockInCriticalSection): those who hold a lock read with O_NONBLOCK
  return uninterrupted([&] { return ::read(descriptor, buffer.data(), buffer.size()); });
}

int Kernel::mkdir(const std::filesystem::path& path) { return ::mkdir(path.c_str(), 0700); }
int Kernel::rmdir(const std::filesystem::path& path) { return ::rmdir(path.c_str()); }

}  // namespace accelstat
