#include "collectors/allocations/device_ids.hpp"

#include <fmt/core.h>

#include <array>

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

/// From gpu-CARD-RENDER, which has the numbers of its two nodes.
DeviceId amd_dra_device(std::string_view name) {
  const std::size_t last = name.rfind('-');
  const bool has_both = has_numbered_start(name, "gpu-") && last > name.find('-');
  return {has_both ? fmt::format("renderD{}", name.substr(last + 1)) : std::string{name}, "",
          "amd"};
}

/// From 0000-03-00-0-0x56a0: its PCI address, and then its model.
DeviceId intel_dra_device(std::string_view name) {
  std::array<std::string_view, 4> parts;
  std::string_view rest = name;
  for (std::string_view& part : parts) part = take_until(rest, '-');
  const std::string address = fmt::format("{}:{}:{}.{}", parts[0], parts[1], parts[2], parts[3]);
  return {parse_pci_address(address).value_or(std::string{name}), "", "intel"};
}

}  // namespace

std::optional<DeviceId> plugin_device(std::string_view resource, std::string_view id) {
  // A site may rename NVIDIA's resources, so these go by the id alone.
  if (id.starts_with("GPU-") || id.starts_with("MIG-")) return split_at(id, "::", "nvidia");
  if (has_numbered_start(id, "nvidia")) return split_at(id, "/vgpu", "nvidia");
  if (resource.starts_with("gpu.intel.com/") && has_numbered_start(id, "card"))
    return split_at(id, "-", "intel");
  // Such as amd.com/gpu and amd.com/cpx_nps4, but not the network cards' amd.com/vnic.
  const bool is_amd_gpu =
      resource.starts_with("amd.com/gpu") ||
      (resource.starts_with("amd.com/") && resource.find("_nps") != std::string_view::npos);
  if (!is_amd_gpu) return std::nullopt;
  return DeviceId{parse_pci_address(id).value_or(std::string{id}), "", "amd"};
}

std::optional<DeviceId> dra_device(std::string_view driver, std::string_view name) {
  if (driver == "gpu.amd.com") return amd_dra_device(name);
  if (driver == "gpu.intel.com") return intel_dra_device(name);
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
