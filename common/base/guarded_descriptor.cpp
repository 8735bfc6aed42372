#include "common/base/guarded_descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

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

}  // namespace accelstat::probes
