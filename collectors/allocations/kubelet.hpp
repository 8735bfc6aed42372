#pragma once

#include <filesystem>
#include <string_view>

#include "collectors/allocations/grant.hpp"
#include "common/base/clock.hpp"

/// The kubelet's pod-resources service: pkg/apis/podresources/v1/api.proto of kubernetes/kubelet.
namespace accelstat::allocations {

/// For both calls together.
inline constexpr Duration kKubeletTimeout = std::chrono::seconds{3};

Result<Grants> ask_kubelet(const std::filesystem::path& socket);

/// From the messages with which it answers List and GetAllocatableResources.
Result<Grants> grants_in(std::string_view pods, std::string_view allocatable);

}  // namespace accelstat::allocations
