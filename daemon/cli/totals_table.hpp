#pragma once

#include <string>

#include "daemon/cli/results.hpp"

namespace accelstat::cli {

/// The devices' totals for a person to read: each process, with its threads below it.
std::string totals_table(const Results& results);

}  // namespace accelstat::cli
