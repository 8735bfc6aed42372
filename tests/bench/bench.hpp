#pragma once

#include <algorithm>
#include <ctime>
#include <functional>
#include <limits>

namespace accelstat::bench {

inline double seconds_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

/// The CPU time that passes during one call, in seconds; by default this thread's.
inline double cpu_seconds(const std::function<void()>& work,
                          clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  const double before = seconds_on(clock);
  work();
  return seconds_on(clock) - before;
}

inline const char* verdict(bool is_met) { return is_met ? "met" : "MISSED"; }

struct Race {
  double ours = std::numeric_limits<double>::max();
  double baseline = std::numeric_limits<double>::max();
};

/// The best time of each. They take turns, so that a noisy neighbour slows both.
inline Race race(int rounds, const std::function<void()>& ours,
                 const std::function<void()>& baseline) {
  Race best;
  for (int round = 0; round < rounds; ++round) {
    best.ours = std::min(best.ours, cpu_seconds(ours));
    best.baseline = std::min(best.baseline, cpu_seconds(baseline));
  }
  return best;
}

/// Each prints its figures beside their targets.
void scrape_cost();
void scaling();
void sqtt_decoding();
void dpa_poll();
void oa_accumulation();
void fdinfo_poll();
void whole_node();
void node_poll();
void probe_dispatch();
void range_cost();

}  // namespace accelstat::bench
