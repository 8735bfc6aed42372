#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.hpp"

/// The usage that DRM drivers state in /proc/PID/fdinfo: see the kernel's drm-usage-stats.rst.
namespace accelstat::fdinfo {

/// Of one class of engines, since the client was opened.
struct Usage {
  std::optional<std::uint64_t> nanoseconds{};
  std::optional<std::uint64_t> cycles{};
  /// The GPU's timer. Where there is one, as on xe, `cycles` are its ticks and not the core's.
  std::optional<std::uint64_t> total_cycles{};
  std::uint64_t capacity = 1;

  bool operator==(const Usage&) const = default;
};

/// What a client holds, in bytes.
struct HeldMemory {
  std::uint64_t device = 0;
  std::uint64_t host = 0;

  bool operator==(const HeldMemory&) const = default;
};

/// One opening of a GPU, which any number of descriptors and processes may share.
struct Client {
  std::string driver{};
  std::string pci_address{};  ///< empty on other buses
  std::uint64_t id = 0;
  std::map<std::string, Usage> engines{};  ///< by the kernel's name
  /// amdgpu leaves out the engines that are at 0. It also leaves out everything, memory too, when
  /// it cannot take a lock.
  bool omits_idle_engines = false;
  /// Absent if the text has none. A bad figure spoils only this.
  Result<std::optional<HeldMemory>> memory{};
};

/// Absent if the text is not that of a DRM client. Errors begin with "line N".
Result<std::optional<Client>> parse_client(std::string_view text);

}  // namespace accelstat::fdinfo
