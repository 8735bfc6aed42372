#include <accelstat/ranges.h>
#include <fmt/format.h>

#include <cstdlib>

#include "tests/bench/bench.hpp"

namespace accelstat::bench {
namespace {

/// Of all the process's threads, so with the library's own. They take turns with the clock.
template <class Call>
void print_range_cost(const char* name, double target, const Call& call) {
  constexpr int kCalls = 2'000'000;
  const auto nanoseconds_each = [](const auto& each) {
    const auto loop = [&] {
      for (int index = 0; index < kCalls; ++index) each();
    };
    return cpu_seconds(loop, CLOCK_PROCESS_CPUTIME_ID) * 1e9 / kCalls;
  };
  Race best;
  for (int round = 0; round < 15; ++round) {
    best.ours = std::min(best.ours, nanoseconds_each(call));
    best.baseline = std::min(best.baseline, nanoseconds_each([] {
                               timespec time{};
                               ::clock_gettime(CLOCK_MONOTONIC, &time);
                             }));
  }
  fmt::print("{}: {:.2f} ns, {:.2f} times a clock_gettime of {:.1f} ns (target {})\n", name,
             best.ours, best.ours / best.baseline, best.baseline, target);
}

}  // namespace

void range_cost() {
  ::setenv("ACCELSTAT_PROBE_SOCKET", "/dev/null", 1);
  accelstat_set_filter(1U << ACCELSTAT_CAMERA, ACCELSTAT_LEVEL_DEFAULT);
  const auto begin_and_end = [](unsigned channel) {
    return [channel] {
      ACCELSTAT_BEGIN(channel, ACCELSTAT_LEVEL_DEFAULT, "camera:decode@frame", "payload");
      ACCELSTAT_END(channel, ACCELSTAT_LEVEL_DEFAULT, "camera:decode@frame");
    };
  };
  print_range_cost("range, filtered out", 0.1, begin_and_end(ACCELSTAT_RADAR));
  print_range_cost("range, recorded", 3, begin_and_end(ACCELSTAT_CAMERA));
  print_range_cost("scope, recorded", 3, [] {
    ACCELSTAT_SCOPE(ACCELSTAT_CAMERA, ACCELSTAT_LEVEL_DEFAULT, "camera:decode@frame", "payload");
  });
}

}  // namespace accelstat::bench
