#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <span>
#include "collectors/host/proc/proc.hpp"

namespace accelstat {

/// The system calls that no folder of plain files can stand in for. Each fails as its namesake
/// does, with -1 and errno. Only the simulated machine overrides them.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual int ioctl(int descriptor, unsigned long request, void* argument);
  virtual ssize_t read(int descriptor, std::span<char> buffer);
  virtual int mkdir(const std::filesystem::path& path);
  virtual int rmdir(const std::filesystem::path& path);
};

namespace host {
class ProbeHub;
}

/// The machine whose devices and processes are measured.
struct Host {
  std::filesystem::path procfs;
  std::filesystem::path sysfs;
  std::filesystem::path rootfs;
  std::shared_ptr<Kernel> kernel = std::make_shared<Kernel>();
  std::shared_ptr<host::Proc> proc = std::make_shared<host::Proc>(procfs, rootfs);
  std::shared_ptr<host::ProbeHub> probes{};
  /// A folder of ours, for a simulated machine's files.
  std::filesystem::path scratch{};
};

}  // namespace accelstat
