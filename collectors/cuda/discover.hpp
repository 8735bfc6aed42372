#pragma once

#include <optional>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/drm/gpu.hpp"
#include "collectors/host.hpp"

namespace accelstat::cuda {

struct Inventory {
  std::vector<drm::Gpu> gpus;
  std::vector<Note> notes;
};

/// Finds the GPUs that NVML lists, and those that sysfs shows under NVIDIA's driver: the probes can
/// report on one that NVML cannot reach.
class Finder {
 public:
  explicit Finder(Host host) : host_(std::move(host)) {}

  /// Starting NVML can take seconds and wakes every GPU, so it is asked only when sysfs changes.
  const Inventory& look();

 private:
  [[nodiscard]] drm::Gpu describe(const std::string& address) const;
  void ask_nvml();

  Host host_;
  std::optional<std::vector<std::string>> bound_;
  Inventory inventory_;
};

}  // namespace accelstat::cuda
