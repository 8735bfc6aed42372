#include <cstdio>
#include <exception>

#include "tests/bench/bench.hpp"

int main() {
  try {
    accelstat::bench::sqtt_decoding();
    accelstat::bench::dpa_poll();
    accelstat::bench::oa_accumulation();
    accelstat::bench::fdinfo_poll();
  } catch (const std::exception& error) {
    std::printf("benchmark failed: %s\n", error.what());
    return 1;
  }
}
