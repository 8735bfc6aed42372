#pragma once

#include <sched.h>
#include <sys/mount.h>

namespace accelstat::test {

/// Keeps what this process and its children mount from the rest of the machine. It needs root.
inline bool keep_mounts_private() {
  if (::unshare(CLONE_NEWNS) != 0) return false;
  // This fails in a chroot, whose root is no mount point.
  ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr);
  return true;
}

}  // namespace accelstat::test
