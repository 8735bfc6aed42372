#include "collectors/host/sysfs/gpu.hpp"

#include <algorithm>
#include <map>

#include "collectors/host/proc/descriptor_scan.hpp"
#include "collectors/host/sysfs/files.hpp"
#include "common/base/text.hpp"

namespace accelstat::host {
namespace {

namespace fs = std::filesystem;

std::uint64_t inode_of(const fs::path& path) { return sysfs::inode(path).value_or(0); }

std::string vendor_named(const std::string& pci_vendor) {
  static const std::map<std::string, std::string> names{
      {"0x8086", "intel"}, {"0x1002", "amd"}, {"0x1022", "amd"}, {"0x10de", "nvidia"}};
  const auto found = names.find(pci_vendor);
  return found != names.end() ? found->second : pci_vendor;
}

/// The folders of the nodes, by that of their device.
std::map<fs::path, std::vector<fs::path>> list_nodes(const fs::path& sysfs) {
  std::map<fs::path, std::vector<fs::path>> nodes;
  for (const char* kind : {"class/drm", "class/accel"}) {
    for (const fs::path& entry : sysfs::entries(sysfs / kind)) {
      if (!host::node_named(entry.filename().native())) continue;
      if (const fs::path device = sysfs::resolve(entry / "device"); !device.empty())
        nodes[device].push_back(entry);
    }
  }
  return nodes;
}

std::string bound_driver(const fs::path& folder) { return sysfs::link_name(folder / "driver"); }

/// The driver that takes the work. Empty if there is none, or if the device is no hardware.
std::string driver_at(const fs::path& folder) {
  // rocket joins its cores under one device that has no driver of its own.
  if (folder.filename() == "rknn") return "rocket";
  std::string driver = bound_driver(folder);
  if (driver == "faux_driver") return "";  // vgem
  if (!driver.starts_with("virtio-")) return driver;
  // That is only the transport.
  for (const fs::path& entry : sysfs::entries(folder)) {
    if (entry.filename().native().starts_with("virtio")) return bound_driver(entry);
  }
  return driver;
}

Gpu describe(const fs::path& folder, std::vector<fs::path> nodes) {
  Gpu gpu{{.id = folder.filename(),
           .driver = driver_at(folder),
           .vendor = vendor_named(sysfs::attribute(folder / "vendor")),
           .model = sysfs::attribute(folder / "product_name"),
           .folder = folder},
          std::move(nodes)};
  if (gpu.model.empty()) gpu.model = sysfs::attribute(folder / "device");
  // ROCm's tools write amdgpu's serial number in this way.
  if (const std::string serial = sysfs::attribute(folder / "unique_id"); !serial.empty())
    gpu.uuid = "GPU-" + serial;
  const std::string mode = sysfs::attribute(folder / "current_compute_partition");
  gpu.is_partitioned = mode.ends_with("PX") && mode != "SPX";
  gpu.binding = inode_of(gpu.nodes.front());
  return gpu;
}

}  // namespace

fs::path Gpu::node(std::string_view kind) const {
  const auto found = std::ranges::find_if(
      nodes, [&](const fs::path& each) { return each.filename().native().starts_with(kind); });
  return found != nodes.end() ? *found : fs::path{};
}

std::string Gpu::key() const {
  return fmt::format("{} {} {} {}", id, driver, binding, nodes.size() + partition_nodes.size());
}

Result<void> Gpu::check_present() const {
  if (inode_of(nodes.at(0)) == binding) return {};
  return fail(Reason::absent, "{} has gone; the GPU was unplugged, or its driver unbound",
              nodes[0].native());
}

bool SysfsDevice::is_suspended() const {
  return sysfs::attribute(folder.native() + "/power/runtime_status").starts_with("suspend");
}

bool SysfsDevice::may_suspend() const {
  return sysfs::attribute(folder.native() + "/power/control") == "auto";
}

std::string SysfsDevice::time_suspended() const {
  return sysfs::attribute(folder.native() + "/power/runtime_suspended_time");
}

std::vector<Gpu> find_gpus(const fs::path& sysfs) {
  std::vector<Gpu> gpus;
  std::vector<fs::path> partition_nodes;
  for (auto& [folder, nodes] : list_nodes(sysfs)) {
    if (folder.filename().native().starts_with("amdgpu_xcp")) {
      partition_nodes.insert(partition_nodes.end(), nodes.begin(), nodes.end());
      continue;
    }
    Gpu gpu = describe(folder, std::move(nodes));
    const bool computes = !gpu.node("renderD").empty() || !gpu.node("accel").empty();
    // NVIDIA's own driver has nodes here, but sends no work through them.
    if (computes && !gpu.driver.empty() && gpu.driver != "nvidia") gpus.push_back(std::move(gpu));
  }
  for (Gpu& gpu : gpus) {
    if (gpu.driver == "amdgpu") gpu.partition_nodes = partition_nodes;
  }
  return gpus;
}

}  // namespace accelstat::host
