#pragma once

#include "daemon/export/families.hpp"

namespace accelstat::metrics {

/// Adds the process_* metrics. One that cannot be read is left out.
void add_own_usage(Families& families);

}  // namespace accelstat::metrics
