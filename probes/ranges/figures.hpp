#pragma once

#include <cstdint>
#include <vector>

#include "common/timeline/span.hpp"
#include "probes/ranges/settings.hpp"

namespace accelstat::ranges {

enum class Moment : std::uint8_t { begin, end };

/// Appends the memory and disk figures that the settings ask for on a channel, and that can be had.
void add_figures(const Settings& settings, std::uint16_t channel, Moment moment,
                 std::vector<timeline::Argument>& figures);

}  // namespace accelstat::ranges
