#include "collectors/cuda/discover.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "collectors/cuda/nvml.hpp"
#include "collectors/feeds/proc/tasks.hpp"
#include "collectors/pci_address.hpp"

namespace accelstat::cuda {
namespace {

std::vector<std::string> bound_addresses(const std::filesystem::path& sysfs) {
  std::vector<std::string> addresses;
  for (const auto& link : entries_of(sysfs / "bus/pci/drivers/nvidia")) {
    if (const auto address = parse_pci_address(link.filename().native()))
      addresses.push_back(*address);
  }
  return addresses;
}

}  // namespace

drm::Gpu Finder::describe(const std::string& address) const {
  const auto folder = host_.sysfs / "bus/pci/drivers/nvidia" / address;
  return {address, "nvidia", "nvidia", read_attribute(folder / "device"), folder};
}

const Inventory& Finder::look() {
  const auto bound = bound_addresses(host_.sysfs);
  if (std::exchange(bound_, bound) == bound) return inventory_;
  inventory_ = {};
  for (const std::string& address : bound) inventory_.gpus.push_back(describe(address));
  if (std::ranges::none_of(inventory_.gpus, &drm::Gpu::is_suspended)) ask_nvml();
  if (!inventory_.gpus.empty() &&
      !(feeds::shows_host_pids(host_.procfs) && feeds::shows_our_pids(host_.procfs))) {
    inventory_.notes.push_back(
        {"NVML's busy time is unattributed, as its pids mean nothing here; "
         "run the daemon in the host's pid namespace",
         true});
  }
  return inventory_;
}

void Finder::ask_nvml() {
  std::vector<drm::Gpu>& gpus = inventory_.gpus;
  const auto listed =
      nvml::Session::open().and_then([](const auto& session) { return session->list(); });
  if (!listed) {
    inventory_.notes.push_back(
        {listed.error().message, !gpus.empty() || listed.error().reason != Reason::absent});
    return;
  }
  for (const nvml::Gpu& found : *listed) {
    auto gpu = std::ranges::find(gpus, found.address, &drm::Gpu::id);
    if (gpu == gpus.end()) gpu = gpus.insert(gpu, describe(found.address));
    if (!found.model.empty()) gpu->model = found.model;
  }
}

}  // namespace accelstat::cuda
