#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>

#include "common/base/result.hpp"

namespace accelstat::config {

/// The one document of a file. Errors begin with its path and line.
Result<YAML::Node> read_yaml(const std::filesystem::path& path);

}  // namespace accelstat::config
