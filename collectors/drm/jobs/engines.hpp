#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "collectors/collector.hpp"
#include "collectors/model/losses.hpp"

namespace accelstat::jobs {

// Reasons of losses.
inline constexpr std::string_view kUnfinishedJobs = "unfinished_jobs";

/// The meters of one device's engines.
class Engines {
 public:
  Meter meter(Sink& sink, const std::string& engine, bool is_timed) {
    // Some drivers name a ring after its client, and a device's own series never end.
    constexpr std::size_t kMostEngines = 64;
    const bool has_room = meters_.size() < kMostEngines || meters_.contains({engine, is_timed});
    const auto [entry, is_new] = meters_.try_emplace({has_room ? engine : "other", is_timed});
    if (is_new) {
      constexpr std::array kMeasures{Measure{Quantity::executions, Method::exact},
                                     Measure{Quantity::estimated_busy_seconds, Method::estimated}};
      entry->second =
          sink.meter({entry->first.first, std::span{kMeasures}.first(is_timed ? 2 : 1)});
    }
    return entry->second;
  }

 private:
  std::map<std::pair<std::string, bool>, Meter> meters_;
};

}  // namespace accelstat::jobs
