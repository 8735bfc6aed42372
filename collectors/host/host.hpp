#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <span>
#include "collectors/host/proc/proc.hpp"
#include "common/base/library.hpp"

namespace accelstat {

/// The calls that no folder of plain files can stand in for. A system call fails as its namesake
/// does, with -1 and errno. Only the simulated machines override them.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual int ioctl(int descriptor, unsigned long request, void* argument);
  virtual ssize_t read(int descriptor, std::span<char> buffer);
  virtual int mkdir(const std::filesystem::path& path);
  virtual int rmdir(const std::filesystem::path& path);
  /// The library through which a vendor's driver answers.
  virtual Result<FindSymbol> load_library(const std::string& file) {
    return accelstat::load_library(file);
  }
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
