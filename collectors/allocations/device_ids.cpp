#include "collectors/allocations/device_ids.hpp"

#include <fmt/core.h>

#include "collectors/host/sysfs/pci_address.hpp"
#include "common/base/text.hpp"

namespace accelstat::allocations {
namespace {

bool has_numbered_start(std::string_view id, std::string_view word) {
  return id.starts_with(word) && parse_decimal(id.substr(word.size(), 1));
}

/// The replica is what follows `mark`.
DeviceId split_at(std::string_view id, std::string_view mark, std::string_view vendor) {
  const std::size_t at = std::min(id.find(mark), id.size());
  return {std::string{id.substr(0, at)}, std::string{id.substr(at)}, vendor};
}

}  // namespace

std::optional<DeviceId> plugin_device(std::string_view resource, std::string_view id) {
  // A site may rename NVIDIA's resources, so these go by the id alone.
  if (id.starts_with("GPU-") || id.starts_with("MIG-")) return split_at(id, "::", "nvidia");
  if (has_numbered_start(id, "nvidia")) return split_at(id, "/vgpu", "nvidia");
  if (resource.starts_with("gpu.intel.com/") && has_numbered_start(id, "card"))
    return split_at(id, "-", "intel");
  if (!resource.starts_with("amd.com/")) return std::nullopt;
  return DeviceId{parse_pci_address(id).value_or(std::string{id}), "", "amd"};
}

std::optional<DeviceId> dra_device(std::string_view driver, std::string_view name) {
  // Their names are not known here. They match nothing, and so show as a loss.
  if (driver == "gpu.amd.com") return DeviceId{fmt::format("{}/{}", driver, name), "", "amd"};
  if (driver == "gpu.intel.com") return DeviceId{fmt::format("{}/{}", driver, name), "", "intel"};
  if (driver != "gpu.nvidia.com") return std::nullopt;

  // In gpu-N-mig-PROFILE-ID-START, the profile's name, such as 1g10gb-me, says no more than its id.
  constexpr std::string_view kMig = "-mig-";
  const std::size_t mig = name.find(kMig);
  if (mig == std::string_view::npos) return DeviceId{std::string{name}, "", "nvidia"};
  const std::string_view rest = name.substr(mig + kMig.size());
  const std::size_t id = rest.rfind('-', rest.rfind('-') - 1);
  const bool has_profile = id != std::string_view::npos && rest.find('g') < id;
  if (!has_profile) return DeviceId{std::string{name}, "", "nvidia"};
  return DeviceId{fmt::format("{}-mig{}", name.substr(0, mig), rest.substr(id)), "", "nvidia"};
}

}  // namespace accelstat::allocations
