#pragma once

#include <string>
#include <string_view>
#include "common/base/result.hpp"

/// What differs when the Helm chart has started us: remedies are its values, not a host's commands.
namespace accelstat::chart {

/// The chart says so in the environment, which `kubectl exec` passes on to commands too.
bool is_used();

/// The Kubernetes node's name under the chart, and else the host's.
std::string node_name();

/// The command that sets these, which are as `helm --set` takes them.
std::string command_to_set(std::string_view values);

/// `text`, and under the chart also the values that mend it. `remedy` may be null.
std::string with_remedy(std::string_view text, const Remedy* remedy);

/// What to run, with or without the chart. It may be empty.
std::string command_for(const Remedy& remedy);

}  // namespace accelstat::chart
