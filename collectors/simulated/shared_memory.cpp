#include "collectors/simulated/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/file.hpp"

namespace accelstat::simulated {

Result<std::shared_ptr<Lockable>> Lockable::map_bytes(const std::filesystem::path& file,
                                                      std::size_t size) {
  Descriptor backing;
  bool is_new = true;
  if (!file.empty()) {
    backing = Descriptor{::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    is_new = backing && ::lseek(backing.get(), 0, SEEK_END) == 0;
    if (!backing || ::ftruncate(backing.get(), static_cast<off_t>(size)) != 0) {
      return fail_errno(errno, file.native());
    }
  }
  // Large, but only the pages that are touched take any memory.
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                        backing ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, backing.get(), 0);
  if (memory == MAP_FAILED) return fail_errno(errno, "cannot map a simulated machine");
  std::shared_ptr<Lockable> device{static_cast<Lockable*>(memory),
                                   [size](Lockable* mapped) { ::munmap(mapped, size); }};
  if (is_new) {
    pthread_mutexattr_t attributes;
    ::pthread_mutexattr_init(&attributes);
    ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    ::pthread_mutex_init(&device->mutex_, &attributes);
    ::pthread_mutexattr_destroy(&attributes);
  }
  return device;
}

void Lockable::lock() {
  // A device goes on when the program that was using it is killed.
  if (::pthread_mutex_lock(&mutex_) == EOWNERDEAD) ::pthread_mutex_consistent(&mutex_);
}

void Lockable::unlock() { ::pthread_mutex_unlock(&mutex_); }

}  // namespace accelstat::simulated
