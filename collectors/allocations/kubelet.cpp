#include "collectors/allocations/kubelet.hpp"

#include <map>
#include <protozero/pbf_reader.hpp>
#include <set>

#include "collectors/allocations/device_ids.hpp"
#include "collectors/allocations/grpc.hpp"

namespace accelstat::allocations {
namespace {

using Message = std::string_view;

// The numbers of the fields.
constexpr protozero::pbf_tag_type kOnlyField = 1;  // of either answer
constexpr protozero::pbf_tag_type kNameField = 1;  // of a pod, a container or a resource
constexpr protozero::pbf_tag_type kPodNamespace = 2;
constexpr protozero::pbf_tag_type kPodContainers = 3;
constexpr protozero::pbf_tag_type kContainerDevices = 2;
constexpr protozero::pbf_tag_type kContainerClaims = 5;
constexpr protozero::pbf_tag_type kDeviceIds = 2;
constexpr protozero::pbf_tag_type kClaimResources = 4;
constexpr protozero::pbf_tag_type kClaimDriver = 2;
constexpr protozero::pbf_tag_type kClaimDevice = 4;

/// Kubernetes allows no longer name.
constexpr std::size_t kLongestName = 253;
constexpr std::size_t kMostGrants = 16384;

/// The values of one field that holds text or messages. It throws at a broken message.
std::vector<Message> values_of(Message message, protozero::pbf_tag_type field) {
  std::vector<Message> values;
  protozero::pbf_reader reader{message.data(), message.size()};
  while (reader.next(field, protozero::pbf_wire_type::length_delimited)) {
    const protozero::data_view value = reader.get_view();
    values.emplace_back(value.data(), value.size());
  }
  return values;
}

std::string text_of(Message message, protozero::pbf_tag_type field) {
  const std::vector<Message> values = values_of(message, field);
  return std::string{values.empty() ? "" : values.back().substr(0, kLongestName)};
}

std::vector<DeviceId> plugin_devices(Message message, protozero::pbf_tag_type field) {
  std::vector<DeviceId> devices;
  for (const Message group : values_of(message, field)) {
    const std::string resource = text_of(group, kNameField);
    for (const Message id : values_of(group, kDeviceIds)) {
      if (auto device = plugin_device(resource, id.substr(0, kLongestName)))
        devices.push_back(*std::move(device));
    }
  }
  return devices;
}

/// The kubelet names a device once for each NUMA node that it is near.
std::set<DeviceId> devices_of(Message container) {
  const std::vector<DeviceId> plugged = plugin_devices(container, kContainerDevices);
  std::set<DeviceId> devices{plugged.begin(), plugged.end()};
  for (const Message claim : values_of(container, kContainerClaims)) {
    for (const Message resource : values_of(claim, kClaimResources)) {
      if (auto device =
              dra_device(text_of(resource, kClaimDriver), text_of(resource, kClaimDevice)))
        devices.insert(*std::move(device));
    }
  }
  return devices;
}

using Holders = std::map<DeviceId, std::set<Workload>>;

Result<Holders> holders_in(Message pods) {
  Holders holders;
  std::size_t grants = 0;
  for (const Message pod : values_of(pods, kOnlyField)) {
    Workload workload{text_of(pod, kPodNamespace), text_of(pod, kNameField)};
    for (const Message container : values_of(pod, kPodContainers)) {
      workload.container = text_of(container, kNameField);
      for (const DeviceId& device : devices_of(container)) {
        if (++grants > kMostGrants)
          return fail(Reason::corrupt, "it lists more than {} GPUs in use", kMostGrants);
        holders[device].insert(workload);
      }
    }
  }
  return holders;
}

ReplicaCounts count_replicas(const Holders& holders, const std::vector<DeviceId>& allocatable,
                             ReplicaCounts before) {
  std::set<DeviceId> devices{allocatable.begin(), allocatable.end()};
  ReplicaCounts least;
  for (const auto& [device, workloads] : holders) {
    if (devices.insert(device).second) least[device.alias] = before[device.alias];
  }
  ReplicaCounts counts;
  for (const DeviceId& device : devices) ++counts[device.alias];
  for (const auto& [alias, count] : least) counts[alias] = std::max(counts[alias], count);
  return counts;
}

Grants share_out(const Holders& holders, const ReplicaCounts& replicas) {
  Grants grants;
  for (const auto& [device, workloads] : holders) {
    const auto parts = static_cast<double>(replicas.at(device.alias) * workloads.size());
    for (const Workload& workload : workloads)
      grants.list.push_back({workload, device.alias, 1 / parts, std::string{device.vendor}});
  }
  return grants;
}

Error with_advice(Error error) {
  if (error.reason == Reason::absent) error.message += "; is the kubelet running?";
  if (error.reason == Reason::denied) error.message += "; run the daemon as root";
  if (error.reason == Reason::unsupported) error.message += "; it takes Kubernetes 1.23 or later";
  return fail_at("the kubelet", error).value();
}

}  // namespace

Result<Grants> grants_in(std::string_view pods, std::string_view allocatable,
                         ReplicaCounts& replicas) {
  try {
    return holders_in(pods).map([&](const Holders& holders) {
      replicas = count_replicas(holders, plugin_devices(allocatable, kOnlyField), replicas);
      return share_out(holders, replicas);
    });
  } catch (const protozero::exception& error) {
    return fail(Reason::corrupt, "its answer is not a valid pod-resources message ({})",
                error.what());
  }
}

Result<Grants> ask_kubelet(const std::filesystem::path& socket, ReplicaCounts& replicas) {
  const Time deadline = Clock::now() + kKubeletTimeout;
  return call_grpc(socket, "/v1.PodResourcesLister/List", deadline)
      .and_then([&](const std::string& pods) {
        return call_grpc(socket, "/v1.PodResourcesLister/GetAllocatableResources", deadline)
            .and_then([&](const std::string& allocatable) {
              return grants_in(pods, allocatable, replicas);
            });
      })
      .map_error(with_advice);
}

}  // namespace accelstat::allocations
