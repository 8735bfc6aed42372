#pragma once

#include <string>

#include "daemon/cli/results.hpp"

namespace accelstat::cli {

/// The devices' totals, in the form that docs/reference.md gives.
std::string totals_json(const Results& results);

}  // namespace accelstat::cli
