#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "collectors/drm/oa/metric_set.hpp"
#include "collectors/drm/oa/properties.hpp"
#include "common/base/clock.hpp"

namespace accelstat::oa {

inline constexpr std::string_view kName = "oa";

struct Options {
  static constexpr std::string_view kUsualSet = "ComputeBasic";
  static constexpr Duration kUsualAggregationPeriod = std::chrono::seconds{10};

  bool enabled = false;
  std::filesystem::path metric_file{};
  std::string metric_set{};  ///< a name or a GUID; may be empty
  Properties properties{};
  std::optional<Duration> aggregation_period{};
  /// What the file held when the settings were last read; absent unless the collector is enabled.
  std::optional<MetricSet> loaded{};
  bool may_halve = false;

  bool operator==(const Options&) const = default;
};

/// The set that the options name, or else `usual`. Refuses a property that it has no use for.
Result<MetricSet> load_chosen_set(const Options& options, std::string_view usual);

}  // namespace accelstat::oa
