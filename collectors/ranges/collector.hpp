#pragma once

#include <memory>

#include "collectors/collector.hpp"
#include "collectors/host/host.hpp"
#include "collectors/ranges/options.hpp"

namespace accelstat::ranges {

/// Counts the ranges that the library reports, and those that programs write to tracefs.
Offer make_offer(const Host& host, const OptionValues& values);

}  // namespace accelstat::ranges
