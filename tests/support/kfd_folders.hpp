#pragma once

#include <fmt/format.h>

#include "collectors/simulated/machine.hpp"
#include "tests/support/files.hpp"

namespace accelstat::test {

/// What KFD shows of ROCm processes in sysfs, as amdkfd/kfd_process.c of Linux 6.12 makes it.
struct KfdFolders {
  static constexpr int kComputeQueue = 0;
  static constexpr int kCopyQueue = 1;

  [[nodiscard]] fs::path of(std::uint64_t pid) const {
    return sysfs / fmt::format("class/kfd/kfd/proc/{}", pid);
  }

  /// A process has this for every GPU that it may open, used or not.
  void open(std::uint64_t pid, int gpu_id) const {
    simulated::put_file(of(pid) / fmt::format("stats_{}/evicted_ms", gpu_id), "0\n");
    occupy(pid, gpu_id, 0);
  }

  void add_queue(std::uint64_t pid, int gpu_id, int type = kComputeQueue) {
    open(pid, gpu_id);
    const fs::path queue = of(pid) / fmt::format("queues/{}", queues++);
    simulated::put_file(queue / "type", std::to_string(type));
    simulated::put_file(queue / "gpuid", std::to_string(gpu_id));
  }

  /// The compute units that hold its waves at this instant.
  void occupy(std::uint64_t pid, int gpu_id, int units) const {
    if (!has_occupancy) return;
    simulated::put_file(of(pid) / fmt::format("stats_{}/cu_occupancy", gpu_id),
                        fmt::format("{}\n", units));
  }

  void close(std::uint64_t pid) const { fs::remove_all(of(pid)); }

  fs::path sysfs;
  bool has_occupancy = true;  ///< only gfx9 has, and so no Radeon or Ryzen of today
  int queues = 0;
};

}  // namespace accelstat::test
