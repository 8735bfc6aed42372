#pragma once

#include <span>
#include <vector>

#include "collectors/collector.hpp"
#include "config/settings.hpp"

namespace accelstat {

/// Asks each collector's folder what it can measure.
std::vector<Offer> discover(const Settings& settings);

/// The details of all collectors.
std::span<const Detail* const> all_details();

}  // namespace accelstat
