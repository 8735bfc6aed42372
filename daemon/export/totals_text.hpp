#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "daemon/devices/snapshot.hpp"

namespace accelstat::metrics {

/// Appends the ledgers' series in Prometheus's text format. They are most of a scrape, so they are
/// written straight from the snapshots.
void append_totals(std::string& page, std::span<const DeviceView> devices);

/// Appends a total with all its digits; a time as seconds.
void append_value(std::string& text, Quantity quantity, __uint128_t value);

}  // namespace accelstat::metrics
