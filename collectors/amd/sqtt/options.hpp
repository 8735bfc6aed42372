#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/clock.hpp"

namespace accelstat::sqtt {

struct WatchedFolder {
  std::string name;
  std::filesystem::path path;

  bool operator==(const WatchedFolder&) const = default;
};

struct Options {
  bool enabled = true;
  std::vector<WatchedFolder> folders;
  /// The same, to find a clash among thousands.
  std::set<std::filesystem::path> paths;
  std::map<std::string, std::filesystem::path> paths_by_name;
  std::optional<Duration> sample_interval{};  ///< absent for no live traces
  std::uint64_t sample_budget = 0;            ///< bytes a minute, of each GPU
  std::filesystem::path decoder_library{};    ///< empty for our own decoder
};

}  // namespace accelstat::sqtt
