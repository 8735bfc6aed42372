#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "collectors/cuda/collector.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "collectors/source.hpp"
#include "common/base/back_off.hpp"
#include "common/base/clock.hpp"

namespace accelstat::cuda {

/// Finds the GPUs that NVML lists, and those that sysfs shows under NVIDIA's driver: the probes can
/// report on one that NVML cannot reach.
///
/// Starting NVML can take seconds and wakes every GPU. So once it has given a whole list, it is
/// asked again only when sysfs changes.
class GpuScanner final : public Scanner {
 public:
  explicit GpuScanner(Host host) : host_(std::move(host)) {}

  /// While an operator has stopped or paused a GPU, its driver may be being reset or reloaded. NVML
  /// is then left alone, but for the very first look.
  Inventory scan(Time now, bool is_suspended) override;

 private:
  /// What NVML has said of a GPU.
  struct Known {
    std::string model;
    std::string uuid;
    std::string index;
    std::optional<unsigned> minor;
  };

  [[nodiscard]] Setup describe(const std::string& address) const;
  void ask_nvml(Time now);

  Host host_;
  std::shared_ptr<nvml::Session> session_ = std::make_shared<nvml::Session>(host_.kernel);
  std::optional<std::vector<std::string>> bound_;
  std::map<std::string, Known> known_;  ///< by address, of all that NVML has ever listed
  std::set<std::string> listed_;
  std::vector<Note> notes_;
  bool has_whole_list_ = false;
  BackOff back_off_;
};

}  // namespace accelstat::cuda
