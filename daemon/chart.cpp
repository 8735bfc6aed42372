#include "daemon/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace accelstat::chart {
namespace {

/// For troubles whose messages have these words. The first that fits is given.
struct Remedy {
  std::string_view words;
  std::string_view values;
};
constexpr std::array kRemedies{
    Remedy{"libnvidia-ml is not installed", "vendor=nvidia"},
    Remedy{"/dev/nvidia", "vendor=nvidia"},
    Remedy{"KFD id", "vendor=amd"},
    Remedy{"install NVIDIA DOCA", "vendor=bluefield"},
    Remedy{"/dev/fwctl", "privileged=true"},
    Remedy{"CAP_SYS_RAWIO", "privileged=true"},
    Remedy{"CAP_PERFMON", "privileged=true"},
    Remedy{"the group render", "privileged=true"},
    Remedy{"is --path.rootfs the host's root", "privileged=true"},
    Remedy{"tracefs is not mounted", "hostPaths.tracefs=/sys/kernel/tracing"},
    Remedy{"--collector.oa.allow-halving", "config.collector.oa.allow-halving=true"}};

}  // namespace

bool is_used() { return ::secure_getenv("ACCELSTAT_HELM_CHART") != nullptr; }

std::string_view values_for(std::string_view trouble) {
  const auto* remedy = std::ranges::find_if(kRemedies, [&](const Remedy& each) {
    return trouble.find(each.words) != std::string_view::npos;
  });
  return remedy != kRemedies.end() ? remedy->values : "";
}

std::string with_remedy(std::string_view trouble) {
  const std::string_view values = is_used() ? values_for(trouble) : "";
  return values.empty() ? std::string{trouble}
                        : fmt::format("{}; with the Helm chart, set {}", trouble, values);
}

}  // namespace accelstat::chart
