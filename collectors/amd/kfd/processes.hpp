#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <vector>

namespace accelstat::kfd {

using Pids = std::set<std::uint64_t>;

/// What sysfs shows of the ROCm processes on one GPU. The pids are the host's, in any namespace.
class ProcessFolders {
 public:
  /// `ids` are the GPU's: see Topology.
  ProcessFolders(const std::filesystem::path& sysfs, std::vector<std::uint64_t> ids)
      : folder_(sysfs / "class/kfd/kfd/proc"), ids_(std::move(ids)) {}

  /// Those that have the GPU open, which most do without using it. With no id, those of any GPU.
  [[nodiscard]] Pids list() const;
  [[nodiscard]] Pids with_compute_queues(const Pids& pids) const;
  /// What a process holds of the GPU's own memory, in all its partitions. 0 if it is not known.
  [[nodiscard]] std::uint64_t vram_bytes(std::uint64_t pid) const;

  struct Occupancy {
    /// Only gfx9 has it, and so no Radeon or Ryzen of today.
    bool is_known = false;
    /// The compute units' worth of waves that each pid has at this instant, where that is above 0.
    std::map<std::uint64_t, std::uint64_t> units;
  };
  [[nodiscard]] Occupancy occupancy(const Pids& pids) const;

 private:
  [[nodiscard]] std::filesystem::path stats_of(std::uint64_t pid, std::uint64_t id) const;

  std::filesystem::path folder_;
  std::vector<std::uint64_t> ids_;
};

}  // namespace accelstat::kfd
