#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace accelstat::timeline {

struct Options {
  static constexpr std::uint64_t kLeastFileBytes = 16384;
  static constexpr std::uint64_t kMostFiles = 1000;
  static constexpr std::uint64_t kMostBetweenFlushes = 20480;

  std::filesystem::path path{};
  std::uint64_t file_bytes = std::uint64_t{64} << 20U;
  std::uint64_t files = 8;           ///< with the one that is being written
  std::uint64_t flush_every = 5500;  ///< events
  /// Used if another program is writing to `path`. Empty for none.
  std::filesystem::path second_path{};
};

/// NAME.json becomes NAME.NUMBER.json.
inline std::filesystem::path with_number(std::filesystem::path path, std::uint64_t number) {
  const std::filesystem::path extension = path.extension();
  return path.replace_extension(std::to_string(number)) += extension;
}

/// Counts of events.
struct Tally {
  std::uint64_t written = 0;
  std::uint64_t dropped = 0;

  bool operator==(const Tally&) const = default;
};

}  // namespace accelstat::timeline
