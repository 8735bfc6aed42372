#include "collectors/amd/kfd/topology.hpp"

#include <algorithm>

#include "collectors/host/sysfs/files.hpp"
#include "common/base/text.hpp"

namespace accelstat::kfd {
namespace {

std::uint64_t property(std::string_view properties, std::string_view name) {
  while (!properties.empty()) {
    std::string_view line = take_until(properties, '\n');
    if (take_word(line) == name) return parse_decimal(take_word(line)).value_or(0);
  }
  return 0;
}

std::string address_at(std::uint64_t domain, std::uint64_t location) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, (location >> 8U) & 0xFFU,
                     (location >> 3U) & 0x1FU, location & 7U);
}

}  // namespace

Topology read_topology(const std::filesystem::path& sysfs, const std::vector<host::Gpu>& gpus) {
  Topology topology;
  for (const host::Gpu& gpu : gpus) {
    if (gpu.driver == "amdgpu") topology.try_emplace(gpu.id);
  }
  bool is_any_hidden = false;
  for (const auto& node : sysfs::entries(sysfs / "class/kfd/kfd/topology/nodes")) {
    const auto properties = sysfs::read(node / "properties", 65536);
    is_any_hidden = is_any_hidden || (!properties && properties.error().reason == Reason::denied);
    const std::uint64_t id = parse_decimal(sysfs::attribute(node / "gpu_id")).value_or(0);
    if (!properties || id == 0) continue;  // a CPU's is 0
    const std::uint64_t domain = property(*properties, "domain");
    const std::uint64_t location = property(*properties, "location_id");
    auto gpu = topology.find(address_at(domain, location));
    // A partition gives its number as the PCI function.
    if (gpu == topology.end()) gpu = topology.find(address_at(domain, location & ~7UL));
    if (gpu != topology.end()) gpu->second.push_back(id);
  }
  if (!is_any_hidden) std::erase_if(topology, [](const auto& gpu) { return gpu.second.empty(); });
  return topology;
}

Aliases partition_aliases(const std::filesystem::path& sysfs, const host::Gpu& gpu,
                          const std::vector<std::uint64_t>& ids) {
  if (ids.size() < 2) return {};
  const Portion portion{.share = 1.0 / static_cast<double>(ids.size())};
  Aliases aliases{{gpu.id, portion}};
  for (const auto& node : sysfs::entries(sysfs / "class/kfd/kfd/topology/nodes")) {
    const std::uint64_t id = parse_decimal(sysfs::attribute(node / "gpu_id")).value_or(0);
    if (std::ranges::count(ids, id) == 0) continue;
    const std::uint64_t minor =
        property(sysfs::read(node / "properties", 65536).value_or(""), "drm_render_minor");
    const auto device = sysfs::resolve(sysfs / fmt::format("class/drm/renderD{}/device", minor));
    if (!device.empty())
      aliases[device.filename()] = aliases[fmt::format("renderD{}", minor)] = portion;
  }
  return aliases;
}

}  // namespace accelstat::kfd
