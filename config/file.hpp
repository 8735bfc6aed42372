#pragma once

#include <filesystem>

#include "common/base/result.hpp"
#include "config/schema.hpp"

namespace accelstat::config {

struct ConfigFile {
  Values values;
  std::map<std::string, int> lines;  ///< by key
};

/// Reads and checks a YAML file of settings. Errors begin with "FILE:LINE".
Result<ConfigFile> read_config_file(const Schema& schema, const std::filesystem::path& path);

}  // namespace accelstat::config
