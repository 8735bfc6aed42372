#pragma once

#include <filesystem>

#include "base/result.hpp"
#include "config/table.hpp"

namespace accelstat::config {

/// Reads and checks a YAML file of settings. Errors begin with "FILE:LINE".
Result<Values> read_config_file(const std::filesystem::path& path);

}  // namespace accelstat::config
