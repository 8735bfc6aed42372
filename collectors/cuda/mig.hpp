#pragma once

#include <map>
#include <string>
#include <vector>

#include "collectors/cuda/gpm.hpp"

namespace accelstat::nvml {

/// Of a GPU, or of the GPU instance that a MIG device is in.
Result<MemoryUse> read_memory(const Api& api, Device device);

/// Reads the instances of one GPU under MIG. NVML reuses its handles when the layout changes, so
/// they are listed at every poll, and what is remembered goes by their UUIDs.
class MigReader {
 public:
  MigReader(const Api& api, Device gpu) : api_(api), gpu_(gpu) {}

  Result<std::vector<Instance>> read(const Request& request, const Result<void>& has_gpm);

 private:
  /// One compute instance.
  struct MigDevice {
    Device handle = nullptr;
    std::uint32_t instance = 0;
    Attributes attributes{};
    std::optional<Placement> placement{};
  };
  using Layout = std::map<std::string, MigDevice>;  ///< by UUID

  Result<void> list_devices();
  Result<void> add_device(unsigned index, Layout& layout) const;
  [[nodiscard]] std::optional<Placement> placement_of(std::uint32_t instance) const;
  [[nodiscard]] std::uint32_t count_multiprocessors() const;
  [[nodiscard]] double share_of(const Attributes& attributes) const;
  [[nodiscard]] Instance describe(std::uint32_t id) const;

  const Api& api_;
  Device gpu_;
  Layout layout_;
  unsigned most_devices_ = 0;
  std::uint32_t multiprocessors_ = count_multiprocessors();  ///< 0 if NVML does not say
  /// By the UUID of an instance's first device, so that a new instance has a new baseline.
  std::map<std::string, GpmSampler> samplers_;
};

}  // namespace accelstat::nvml
