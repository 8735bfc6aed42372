#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>
#include "collectors/source.hpp"

namespace accelstat::cli {

/// The files of a format that goes by folders are one device's if they lie below one folder, or are
/// named files of one folder. Each file of another format stands alone.
struct Recording : RecordedFiles {
  const FileFormat* format = nullptr;  ///< null while there are no files
  std::uint64_t bytes = 0;
  bool was_searched_for = false;
  std::filesystem::path named_after{};
  std::optional<DeviceInfo> described{};  ///< by `accelstat record`
};

/// Lists each file once, however many of `paths` lead to it.
std::vector<Recording> find_recordings(Sources sources,
                                       std::span<const std::filesystem::path> paths);

}  // namespace accelstat::cli
