#include "daemon/system/chart.hpp"

#include <sys/utsname.h>

#include <cstdlib>

namespace accelstat::chart {
namespace {

/// It holds vendor=NAME.
constexpr const char* kVariable = "ACCELSTAT_HELM_CHART";

std::string_view values_for(const Remedy* remedy) {
  const char* vendor = ::secure_getenv(kVariable);
  if (vendor == nullptr || remedy == nullptr) return "";
  return remedy->chart_values == vendor ? remedy->further_chart_values : remedy->chart_values;
}

}  // namespace

bool is_used() { return ::secure_getenv(kVariable) != nullptr; }

std::string node_name() {
  if (const char* name = ::secure_getenv("ACCELSTAT_NODE_NAME")) return name;
  utsname machine{};
  ::uname(&machine);
  return static_cast<const char*>(machine.nodename);
}

std::string command_to_set(std::string_view values) {
  // A vendor takes a release's pods off all other nodes.
  return fmt::format(
      "helm upgrade RELEASE CHART --reuse-values --set {}{}", values,
      values.starts_with("vendor=") ? "  # other vendors' nodes then need a release each" : "");
}

std::string with_remedy(std::string_view text, const Remedy* remedy) {
  const std::string_view values = values_for(remedy);
  return values.empty() ? std::string{text}
                        : fmt::format("{}; with the Helm chart, set {}", text, values);
}

std::string command_for(const Remedy& remedy) {
  if (const auto values = values_for(&remedy); !values.empty()) return command_to_set(values);
  // In a pod, drivers and libraries come from the cluster's operators.
  return is_used() && remedy.command.starts_with("sudo apt ") ? "" : std::string{remedy.command};
}

}  // namespace accelstat::chart
