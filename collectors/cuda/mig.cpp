#include "collectors/cuda/mig.hpp"

#include <algorithm>

#include "collectors/cuda/nvml_status.hpp"
#include "common/base/counts.hpp"

namespace accelstat::nvml {

Result<MemoryUse> read_memory(const Api& api, Device device) {
  MemoryInfo info;
  return ask(api, "nvmlDeviceGetMemoryInfo_v2", api.get_memory, device, &info).map([&] {
    // Drivers differ in whether their own figure of use has the reserved bytes in it.
    return MemoryUse{growth(info.free, growth(info.reserved, info.total)), info.total};
  });
}

Result<std::vector<Instance>> MigReader::read(const Request& request, const Result<void>& has_gpm) {
  if (const auto listed = list_devices(); !listed) return Failure{listed.error()};
  std::erase_if(samplers_, [&](const auto& entry) { return !layout_.contains(entry.first); });
  std::vector<Instance> instances;
  for (const auto& [uuid, device] : layout_) {
    if (std::ranges::count(instances, device.instance, &Instance::id) > 0) {
      samplers_.erase(uuid);
      continue;
    }
    Instance& instance = instances.emplace_back(describe(device.instance));
    if (request.wants_memory) instance.memory = read_memory(api_, device.handle);
    GpmSampler& sampler = samplers_.try_emplace(uuid, api_, gpu_, device.instance).first->second;
    instance.activity = has_gpm.and_then([&] { return sampler.take(request); });
  }
  return instances;
}

Result<void> MigReader::list_devices() {
  constexpr unsigned kMostDevices = 64;
  auto counted =
      ask(api_, "nvmlDeviceGetMaxMigDeviceCount", api_.get_most_mig_devices, gpu_, &most_devices_);
  if (!counted) return counted;
  Layout layout;
  for (unsigned index = 0; index < std::min(most_devices_, kMostDevices); ++index) {
    // Any other failure is a gap in the indices, or a device that has just been destroyed.
    if (const auto added = add_device(index, layout); !added && is_lasting(added.error()))
      return Failure{needing_privilege(added.error())};
  }
  layout_ = std::move(layout);
  return {};
}

Result<void> MigReader::add_device(unsigned index, Layout& layout) const {
  MigDevice device;
  std::array<char, kUuidSize + 1> uuid{};
  auto found = ask(api_, "nvmlDeviceGetMigDeviceHandleByIndex", api_.get_mig_device, gpu_, index,
                   &device.handle)
                   .and_then([&] {
                     return ask(api_, "nvmlDeviceGetUUID", api_.get_uuid, device.handle,
                                uuid.data(), kUuidSize);
                   })
                   .and_then([&] {
                     return ask(api_, "nvmlDeviceGetGpuInstanceId", api_.get_instance_id,
                                device.handle, &device.instance);
                   });
  if (!found) return found;
  if (const auto known = layout_.find(uuid.data());
      known != layout_.end() && known->second.instance == device.instance) {
    device.attributes = known->second.attributes;
    device.placement = known->second.placement;
  } else {
    found = ask(api_, "nvmlDeviceGetAttributes_v2", api_.get_attributes, device.handle,
                &device.attributes);
    device.placement = placement_of(device.instance);
  }
  if (found) layout[uuid.data()] = device;
  return found;
}

std::optional<Placement> MigReader::placement_of(std::uint32_t instance) const {
  GpuInstance handle = nullptr;
  InstanceInfo info{};
  const bool is_known =
      ask(api_, "nvmlDeviceGetGpuInstanceById", api_.get_instance, gpu_, instance, &handle) &&
      ask(api_, "nvmlGpuInstanceGetInfo", api_.get_instance_info, handle, &info);
  return is_known ? std::optional{info.placement} : std::nullopt;
}

/// Under MIG, only the largest kind of instance tells how many the GPU has.
std::uint32_t MigReader::count_multiprocessors() const {
  std::uint32_t most = 0;
  for (unsigned kind = 0; kind < kPlainProfiles; ++kind) {
    Profile profile{};
    if (ask(api_, "nvmlDeviceGetGpuInstanceProfileInfo", api_.get_profile, gpu_, kind, &profile))
      most = std::max(most, profile.multiprocessors);
  }
  return most;
}

double MigReader::share_of(const Attributes& attributes) const {
  // A GPU has as many slices as it can have devices.
  const double share = multiprocessors_ > 0
                           ? static_cast<double>(attributes.multiprocessors) / multiprocessors_
                           : static_cast<double>(attributes.slices) / most_devices_;
  return std::min(share, 1.0);
}

Instance MigReader::describe(std::uint32_t id) const {
  Instance instance{id};
  double covered = 0;  // of the instance's slices
  for (const auto& [uuid, device] : layout_) {
    if (device.instance != id) continue;
    const Attributes& attributes = device.attributes;
    instance.compute_instances.push_back({uuid, share_of(attributes)});
    instance.share += share_of(attributes);
    instance.placement = device.placement;
    covered += static_cast<double>(attributes.slices) / std::max(attributes.instance_slices, 1U);
  }
  // GPM's percentages are of the whole instance, also of slices that no compute instance has.
  if (covered > 0 && covered < 1) instance.share = std::min(instance.share / covered, 1.0);
  return instance;
}

}  // namespace accelstat::nvml
