#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "collectors/amd/sqtt/options.hpp"
#include "collectors/collector.hpp"

namespace accelstat::sqtt {

/// The name of a folder's device when the user gives none: the folder's own.
std::string default_device_name(const std::filesystem::path& folder);

/// A device that stands for recorded traces.
DeviceInfo recorded_device(std::string name);

/// One device for each watched folder.
std::vector<Offer> discover(const Options& options);

}  // namespace accelstat::sqtt
