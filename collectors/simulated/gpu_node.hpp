#pragma once

#include <vector>

#include "collectors/allocations/grant.hpp"
#include "collectors/simulated/machine.hpp"

namespace accelstat::simulated {

/// The machine of --demo that has the NVIDIA GPUs and the AMD GPU. Pods have the former, and a
/// Slurm job has the latter. Its methods throw if they cannot write.
class GpuNode {
 public:
  static constexpr const char* kAmdAddress = "0000:c1:00.0";
  static constexpr std::array<std::uint64_t, 2> kAmdPids{4211, 4212};
  /// It has the whole NVIDIA GPU, the CUDA probe and the ranges library.
  static constexpr std::uint64_t kTrainer = 3100;

  explicit GpuNode(const std::filesystem::path& folder);
  GpuNode(const GpuNode&) = delete;
  GpuNode& operator=(const GpuNode&) = delete;
  ~GpuNode();

  [[nodiscard]] const Host& host() const { return host_; }
  /// What the kubelet and Slurm would list.
  [[nodiscard]] const std::vector<allocations::Grant>& grants() const { return grants_; }

  /// Brings the AMD GPU's files up to the present. Only one thread may call it.
  void update_amd_gpu();

 private:
  void add_nvidia_gpus();
  void add_amd_gpu();

  Machine files_;
  Machine::Gpu amd_{kAmdAddress, "amdgpu", 0, 0x1002, 0x740f};
  Host host_;
  std::vector<allocations::Grant> grants_;
};

}  // namespace accelstat::simulated
