#pragma once

#include <filesystem>
#include <map>
#include <string_view>

#include "collectors/allocations/grant.hpp"
#include "common/base/clock.hpp"

/// The kubelet's pod-resources service: pkg/apis/podresources/v1/api.proto of kubernetes/kubelet.
namespace accelstat::allocations {

/// For both calls together.
inline constexpr Duration kKubeletTimeout = std::chrono::seconds{3};

/// How many replicas each device was last offered as, by its alias. The kubelet leaves out a device
/// that has turned unhealthy, though pods may still hold it. The two functions below keep it.
using ReplicaCounts = std::map<std::string, std::size_t>;

Result<Grants> ask_kubelet(const std::filesystem::path& socket, ReplicaCounts& replicas);

/// From the messages with which it answers List and GetAllocatableResources.
Result<Grants> grants_in(std::string_view pods, std::string_view allocatable,
                         ReplicaCounts& replicas);

}  // namespace accelstat::allocations
