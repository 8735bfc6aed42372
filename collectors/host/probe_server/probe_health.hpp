#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/counts.hpp"
#include "common/protocol/wire.hpp"

namespace accelstat::host {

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
  unprepared,
  untimed,
};

inline constexpr std::array<std::string_view, 14> kProbeErrorNames{
    "malformed",   "version",        "connections", "bytes",   "series",
    "foreign_pid", "unknown_gpu",    "no_library",  "refused", "yielded",
    "unknown_sdk", "traces_refused", "unprepared",  "untimed"};

/// What a probe means by it, for the log. Absent for a fault of a later version.
std::optional<std::pair<ProbeError, std::string>> explain(const wire::Trouble& trouble,
                                                          wire::Platform platform);

struct ProbeHealth {
  std::size_t connections = 0;
  Counts<ProbeError, kProbeErrorNames.size()> errors;

  bool operator==(const ProbeHealth&) const = default;
};

}  // namespace accelstat::host
