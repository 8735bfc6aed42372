#pragma once

#include <string>
#include <string_view>

/// What differs when the Helm chart has started us: remedies are its values, not a host's commands.
namespace accelstat::chart {

/// The chart says so in the environment, which `kubectl exec` passes on to commands too.
bool is_used();

/// The values that mend this trouble, as `helm --set` takes them. Empty if none does, or if
/// there is no chart.
std::string_view values_for(std::string_view trouble);

/// `trouble`, and under the chart also the values that mend it.
std::string with_remedy(std::string_view trouble);

}  // namespace accelstat::chart
