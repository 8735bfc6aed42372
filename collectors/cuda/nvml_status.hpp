#pragma once

#include <string_view>

#include "collectors/cuda/nvml_interface.hpp"
#include "common/base/result.hpp"

namespace accelstat::nvml {

inline constexpr std::string_view kAccess = "nvidia.access=runtime|default-runtime|nri|gke";

/// Whether a failure is a property of the GPU or of our rights, which no restart of NVML changes.
inline bool is_lasting(const Error& error) {
  return error.reason == Reason::unsupported || error.reason == Reason::denied;
}

/// The error for a call's status, with its remedy.
Result<void> check(const Api& api, std::string_view call, Status status);

/// Makes a call that older drivers lack. `name` is what a message calls it.
template <class... Parameters, class... Arguments>
Result<void> ask(const Api& api, std::string_view name, Status (*call)(Parameters...),
                 Arguments... arguments) {
  if (call == nullptr)
    return fail(Reason::unsupported, "libnvidia-ml lacks {}; upgrade NVIDIA's driver", name);
  return check(api, name, call(arguments...));
}

/// For a call that takes more than access to the GPU: gives a refusal the remedy for that.
Error needing_privilege(Error error);

}  // namespace accelstat::nvml
