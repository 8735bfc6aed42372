#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "collectors/collector.hpp"
#include "collectors/model/losses.hpp"

namespace accelstat::jobs {

inline constexpr std::string_view kUnfinishedJobs = "unfinished_jobs";

/// The meters of one device's engines.
class Engines {
 public:
  [[nodiscard]] std::string label_of(const std::string& engine, bool is_timed) const {
    // Some drivers name a ring after its client, and a device's own series never end.
    constexpr std::size_t kMostEngines = 64;
    return meters_.size() < kMostEngines || meters_.contains({engine, is_timed}) ? engine : "other";
  }

  Meter meter(Sink& sink, const std::string& engine, bool is_timed) {
    const auto [entry, is_new] = meters_.try_emplace({label_of(engine, is_timed), is_timed});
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
