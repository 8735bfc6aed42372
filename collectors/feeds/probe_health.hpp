#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/counts.hpp"

namespace accelstat::feeds {

/// What can go wrong with one probe. The set is closed, because each name is a label value.
enum class ProbeError : std::uint8_t {
  malformed,
  version,
  connections,
  bytes,
  series,
  foreign_pid,
  unknown_gpu,
  no_library,
  refused,
  yielded,
  unknown_sdk,
  traces_refused,
};

inline constexpr std::array<std::string_view, 12> kProbeErrorNames{
    "malformed",   "version",    "connections", "bytes",   "series",      "foreign_pid",
    "unknown_gpu", "no_library", "refused",     "yielded", "unknown_sdk", "traces_refused"};

struct ProbeHealth {
  std::size_t connections = 0;
  Counts<ProbeError, kProbeErrorNames.size()> errors;

  bool operator==(const ProbeHealth&) const = default;
};

}  // namespace accelstat::feeds
