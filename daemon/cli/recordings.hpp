#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collectors/collector.hpp"
#include "common/base/result.hpp"

namespace accelstat::cli {

/// Files that are played together. Thread traces are one device's if they lie below one folder, or
/// are named files of one folder. Each file of another kind stands alone.
struct Recording {
  enum class Kind : std::uint8_t { sqtt, oa, jobs, dpa, ftrace };

  Kind kind = Kind::sqtt;
  std::string device{};  ///< for `jobs` the events tell it, and `ftrace` has none
  std::vector<std::filesystem::path> files{};
  /// What could not be searched, or held no trace.
  std::vector<Error> errors{};
  std::uint64_t bytes = 0;
  bool was_searched_for = false;
  std::filesystem::path named_after{};
  std::optional<DeviceInfo> described{};  ///< by `accelstat record`
};

/// Lists each file once, however many of `paths` lead to it.
std::vector<Recording> find_recordings(std::span<const std::filesystem::path> paths);

}  // namespace accelstat::cli
