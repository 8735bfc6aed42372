#include "collectors/cuda/names.hpp"

#include "collectors/cuda/holders.hpp"

namespace accelstat::cuda {

Aliases aliases_of(const host::SysfsDevice& gpu, std::optional<unsigned> minor) {
  Aliases aliases;
  if (!gpu.uuid.empty()) aliases[gpu.uuid] = {};
  if (!gpu.index.empty()) aliases[gpu.index] = {};
  if (minor) aliases[fmt::format("nvidia{}", *minor)] = aliases[fmt::format("gpu-{}", *minor)] = {};
  return aliases;
}

Aliases aliases_of(const host::SysfsDevice& gpu, std::optional<unsigned> minor,
                   std::span<const nvml::Instance> instances) {
  Aliases aliases;
  for (const nvml::Instance& instance : instances) {
    const Portion whole{partition_named(instance.id), instance.share};
    for (const auto& [uuid, share] : instance.compute_instances)
      aliases[uuid] = {whole.partition, share};
    if (!gpu.index.empty()) aliases[fmt::format("{}.{}", gpu.index, instance.id)] = whole;
    if (!minor) continue;
    aliases[fmt::format("nvidia{}/gi{}", *minor, instance.id)] = whole;
    if (const auto& place = instance.placement)
      aliases[fmt::format("gpu-{}-mig-{}-{}", *minor, place->profile, place->start)] = whole;
  }
  return aliases;
}

}  // namespace accelstat::cuda
