#pragma once

#include <cmath>
#include <ostream>

#include "collectors/simulated/dpa_card.hpp"
#include "tests/support/scrape.hpp"

namespace accelstat::simulated {

inline std::ostream& operator<<(std::ostream& out, const DpaWork& work) {
  return out << work.ticks << " ticks, " << work.cycles << " cycles, " << work.instructions
             << " instructions, " << work.executions << " executions";
}

}  // namespace accelstat::simulated

namespace accelstat::test {

using simulated::DpaCard;
using simulated::DpaWork;

inline const std::string card_address = "0000:03:00.0";

/// A whole number of microseconds at both 1,000 and 31,250 kHz, so that the tracer can be exact.
inline DpaWork some_work(std::uint64_t size = 1, std::uint64_t executions = 1) {
  return {125 * size, 225'017 * size, 17'003 * size, executions};
}

/// What a scrape says of some series, in the card's own units.
inline DpaWork work_in(const Scrape& scrape, std::uint32_t kilohertz,
                       const std::string& level = "device", const Labels& labels = {}) {
  const auto total = [&](const std::string& quantity, double scale) {
    return static_cast<std::uint64_t>(
        std::llround(scrape.sum("accelstat_" + level + "_" + quantity + "_total", labels) * scale));
  };
  return {total("busy_seconds", kilohertz * 1e3), total("cycles", 1), total("instructions", 1),
          total("executions", 1)};
}

}  // namespace accelstat::test
