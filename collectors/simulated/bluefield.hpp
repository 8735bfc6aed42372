#pragma once

#include <cstdint>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/dpa/options.hpp"

namespace accelstat::simulated {

struct BlueFieldOptions {
  std::uint32_t threads = 0;
};

/// A made-up BlueField whose DPA threads work as time passes. The real collector reads
/// it, through the simulated DOCA calls. There is one such card in a program.
std::vector<Offer> bluefield(const OptionValues& values);

}  // namespace accelstat::simulated
