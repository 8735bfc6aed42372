#pragma once

#include <sys/types.h>

namespace accelstat::probes {

/// A descriptor of ours in a program that may close any, and open a file under the same number.
/// All zeros is the closed state.
class GuardedDescriptor {
 public:
  void take(int number);
  /// -1 if there is none, or if it is no longer ours.
  int get();
  void close();

 private:
  bool is_open_;
  int number_;
  dev_t device_;
  ino_t inode_;
};

}  // namespace accelstat::probes
