#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/drm/options.hpp"
#include "common/base/clock.hpp"

namespace accelstat::simulated {

using IntelGpuOffers =
    std::function<std::vector<Offer>(const drm::Options&, Duration poll_interval)>;

/// The Intel GPU of --demo: the real collectors, on a machine whose files replace `folder`.
Result<IntelGpuOffers> intel_gpu(const std::filesystem::path& folder);

}  // namespace accelstat::simulated
