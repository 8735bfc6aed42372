#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "collectors/collector.hpp"

namespace accelstat::sqtt {

struct WatchedFolder {
  std::string name;
  std::filesystem::path path;

  bool operator==(const WatchedFolder&) const = default;
};

struct Options {
  bool enabled = true;
  std::vector<WatchedFolder> folders;
};

/// The name of a folder's device when the user gives none: the folder's own.
std::string default_device_name(const std::filesystem::path& folder);

/// A device that stands for recorded traces.
DeviceInfo recorded_device(std::string name);

/// One device for each watched folder.
std::vector<Offer> discover(const Options& options);

}  // namespace accelstat::sqtt
