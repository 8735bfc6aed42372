#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "collectors/host/sysfs/gpu.hpp"

namespace accelstat::sensors {

/// The files of a GPU's hwmon device. Each is empty where there is no such sensor.
struct Hwmon {
  std::filesystem::path folder;
  std::map<std::string, std::filesystem::path> temperatures{};  ///< millidegrees, by their label
  std::filesystem::path clock{};                                ///< hertz
  std::filesystem::path power{};                                ///< microwatts
  // In microjoules. The card's has the package's in it.
  std::filesystem::path card_energy{};
  std::filesystem::path package_energy{};
  /// It is AMD's and shares its chip with the CPU, whose power is then in its own.
  bool is_integrated = false;
};

/// It reads only names, which wakes no GPU. Absent for a driver that we do not know.
std::optional<Hwmon> find_hwmon(const host::Gpu& gpu);

/// Reads a file of a GPU's sensors, which may wake it.
Result<std::string> read_sensor(const std::filesystem::path& file);
Result<std::int64_t> read_value(const std::filesystem::path& file);

}  // namespace accelstat::sensors
