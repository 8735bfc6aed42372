#pragma once

#include <sched.h>
#include <sys/mount.h>

#include "tests/support/files.hpp"

namespace accelstat::test {

/// Keeps what this process and its children mount from the rest of the machine. It needs root.
inline bool keep_mounts_private() {
  if (::unshare(CLONE_NEWNS) != 0) return false;
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0) return true;
  // That fails in a chroot, whose root is no mount point.
  return contents("/proc/self/mountinfo").find(" shared:") == std::string::npos;
}

}  // namespace accelstat::test
