#include "daemon/system/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace accelstat::chart {
namespace {

/// It holds vendor=NAME.
constexpr const char* kVariable = "ACCELSTAT_HELM_CHART";

/// For troubles whose messages have these words. The first that fits is given.
struct Remedy {
  std::string_view words;
  std::string_view values;
  std::string_view if_set_already{};
};
constexpr std::string_view kAccess = "nvidia.access=runtime|default-runtime|nri|gke";
constexpr std::array kRemedies{
    Remedy{"libnvidia-ml is not installed", "vendor=nvidia", kAccess},
    Remedy{"/dev/nvidia", "vendor=nvidia", kAccess},
    Remedy{"KFD id", "vendor=amd"},
    Remedy{"install NVIDIA DOCA", "vendor=bluefield", "doca.libraryPaths={FOLDER}"},
    Remedy{"/dev/fwctl", "privileged=true"},
    Remedy{"CAP_SYS_RAWIO", "privileged=true"},
    Remedy{"CAP_PERFMON", "privileged=true"},
    Remedy{"the group render", "privileged=true"},
    Remedy{"is --path.rootfs the host's root", "privileged=true"},
    Remedy{"tracefs is not mounted", "hostPaths.tracefs=/sys/kernel/tracing"},
    Remedy{"--collector.oa.allow-halving", "config.collector.oa.allow-halving=true"}};

}  // namespace

bool is_used() { return ::secure_getenv(kVariable) != nullptr; }

std::string_view values_for(std::string_view trouble) {
  const char* vendor = ::secure_getenv(kVariable);
  const auto* remedy = std::ranges::find_if(kRemedies, [&](const Remedy& each) {
    return trouble.find(each.words) != std::string_view::npos;
  });
  if (vendor == nullptr || remedy == kRemedies.end()) return "";
  return remedy->values == vendor ? remedy->if_set_already : remedy->values;
}

std::string with_remedy(std::string_view trouble) {
  const std::string_view values = values_for(trouble);
  return values.empty() ? std::string{trouble}
                        : fmt::format("{}; with the Helm chart, set {}", trouble, values);
}

}  // namespace accelstat::chart
