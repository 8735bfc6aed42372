#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "collectors/host/sysfs/gpu.hpp"
#include "collectors/model/aliases.hpp"

/// AMD's kernel driver for ROCm, as sysfs shows it.
namespace accelstat::kfd {

/// KFD's ids of each GPU that ROCm can use, by its PCI address: one for each partition. There are
/// none where the kernel hides them, as it does from whoever may not open the GPU.
using Topology = std::map<std::string, std::vector<std::uint64_t>>;

Topology read_topology(const std::filesystem::path& sysfs, const std::vector<host::Gpu>& gpus);

/// The names of a GPU's partitions, as AMD's plugins have them: each one's render node, and the
/// GPU's own id for the first or amdgpu_xcp_N for the others. Each is an equal share. Empty if the
/// GPU has only one.
Aliases partition_aliases(const std::filesystem::path& sysfs, const host::Gpu& gpu,
                          const std::vector<std::uint64_t>& ids);

}  // namespace accelstat::kfd
