#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace accelstat::cli {

/// The traces that stand for one device: those below one folder, or named files of one folder.
struct Recording {
  std::string device;
  std::vector<std::filesystem::path> files{};
  /// What could not be searched, or held no trace.
  std::vector<Error> errors{};
  std::uint64_t bytes = 0;
};

/// Lists each file once, however many of `paths` lead to it.
std::vector<Recording> find_recordings(std::span<const std::filesystem::path> paths);

}  // namespace accelstat::cli
