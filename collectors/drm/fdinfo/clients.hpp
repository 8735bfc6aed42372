#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "collectors/drm/fdinfo/text.hpp"

namespace accelstat::fdinfo {

/// What one client did on one class of engines since it was last read.
struct Rise {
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

  /// An unknown client counts from zero, unless it `is_older` than our counting.
  std::vector<Rise> update(const Client& client, bool is_older, Time now);
  /// Call it after each round of updates. One that is missing may yet turn up in another process,
  /// so it is kept for a while.
  void forget_gone(Time now);

 private:
  struct Known {
    std::map<std::string, Usage> highest{};
    bool is_older = false;
    Time seen;
  };

  Time began_;
  std::map<std::uint64_t, Known> known_;
  /// Ids only rise, so one that is no higher than this has been counted before.
  std::optional<std::uint64_t> highest_forgotten_;
};

/// Finds the rate of xe's timer, which fdinfo does not state, by comparing it with our clock.
class TimerRate {
 public:
  /// The timer showed `ticks` at some time between `before` and `after`.
  void observe(std::uint64_t ticks, Time before, Time after);
  /// The timer may have stood still since the last observation.
  void interrupt() { first_.reset(); }
  /// 0 until it is known.
  [[nodiscard]] std::uint32_t kilohertz() const { return kilohertz_; }

 private:
  struct Observation {
    std::uint64_t ticks;
    Time before;
    Time after;
  };

  std::optional<Observation> first_;
  std::uint32_t kilohertz_ = 0;
  bool is_certain_ = false;
};

}  // namespace accelstat::fdinfo
