#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collectors/drm/fdinfo/text.hpp"
#include "common/base/clock.hpp"

namespace accelstat::fdinfo {

/// What one client did on one class of engines since it was last read.
struct Delta {
  std::string engine;  ///< the kernel's name
  std::uint64_t nanoseconds = 0;
  std::uint64_t cycles = 0;
  std::uint64_t ticks = 0;
  /// It claimed more than any GPU could have done, and so counts nothing.
  bool is_implausible = false;
};

/// Remembers how far each client of one GPU has been counted.
class Clients {
 public:
  explicit Clients(Time now) : began_(now) {}

  /// Ids only rise, so this client and all before it are older than our counting. What such a
  /// client first shows is its baseline.
  void mark_older(std::uint64_t id) { last_older_ = std::max(last_older_.value_or(0), id); }
  std::vector<Delta> update(const Client& client, Time now);
  /// Call it after each round of updates. One that is missing may yet turn up in another process,
  /// so it is kept for a while.
  void forget_gone(Time now, Duration poll_interval);

 private:
  /// One value of one client.
  struct Counter {
    /// Absent if it cannot be. `most_per_second` is that of one engine.
    std::optional<std::uint64_t> advance(std::uint64_t value, double most_per_second, Time now);

    std::uint64_t highest;
    Time rose;
    std::optional<std::uint64_t> refused{};
  };

  struct Known {
    /// By engine, and by whether it is of cycles.
    std::map<std::pair<std::string, bool>, Counter> counters{};
    /// Since when a value that appears has been 0; absent if its first is a baseline.
    std::optional<Time> zero_since{};
    Time seen;
  };

  Time began_;
  std::map<std::uint64_t, Known> known_;
  std::optional<std::uint64_t> last_older_;
};

}  // namespace accelstat::fdinfo
