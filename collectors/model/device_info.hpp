#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace accelstat {

/// Whose numbers a device's process and thread ids are.
enum class IdSpace : std::uint8_t {
  host,      ///< Linux pids on this machine
  device,    ///< the device's own
  recorded,  ///< from files; nothing tells when such an owner ends
};

constexpr std::string_view name_of(IdSpace space) {
  return std::array{"host", "device", "recorded"}.at(static_cast<std::size_t>(space));
}

/// The device of all application ranges.
inline constexpr std::string_view kHostDevice = "host";
/// The same, for the simulated ranges of --demo.
inline constexpr std::string_view kDemoHostDevice = "demo-host";
/// The device of work that several accelerators could own.
inline constexpr std::string_view kUnknownDevice = "unknown";

constexpr bool is_accelerator(std::string_view device) {
  return device != kHostDevice && device != kDemoHostDevice && device != kUnknownDevice;
}

struct DeviceInfo {
  /// The PCI address, else the kernel's or the user's name for the device.
  std::string id;
  std::string vendor{};
  std::string model{};
  std::string driver{};
  IdSpace id_space = IdSpace::host;
  bool simulated = false;
  // As the vendor's own tools show them.
  std::string uuid{};
  std::string index{};
};

}  // namespace accelstat
