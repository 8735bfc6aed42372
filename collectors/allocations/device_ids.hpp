#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

/// The ids that vendors' Kubernetes plugins give to GPUs. docs/reference.md lists them.
namespace accelstat::allocations {

struct DeviceId {
  std::string alias;      ///< see Aliases
  std::string replica{};  ///< where several workloads take turns
  std::string_view vendor{};

  auto operator<=>(const DeviceId&) const = default;
};

// Each is absent for a device that is no GPU.
std::optional<DeviceId> plugin_device(std::string_view resource, std::string_view id);
std::optional<DeviceId> dra_device(std::string_view driver, std::string_view name);

}  // namespace accelstat::allocations
