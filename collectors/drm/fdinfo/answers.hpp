#pragma once

#include <set>

#include "collectors/host/proc/descriptor_scan.hpp"
#include "collectors/host/tape/taped.hpp"

// What the fdinfo collector learns of /proc, as a tape holds it.

template <>
struct fmt::formatter<accelstat::host::OpenDescriptor> : fmt::formatter<std::string> {
  static auto format(const accelstat::host::OpenDescriptor& holder, format_context& context) {
    return fmt::format_to(context.out(), "{}/{}", holder.pid, holder.descriptor);
  }
};

namespace accelstat::host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OpenDescriptor, pid, descriptor)

}  // namespace accelstat::host

namespace accelstat::fdinfo {

struct ScanAnswer {
  Result<std::set<host::OpenDescriptor>> holders{};
  std::set<std::uint64_t> unanswered{};  ///< pids
  std::uint64_t refusals = 0;            ///< since the last scan
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScanAnswer, holders, unanswered, refusals)

/// A descriptor's fdinfo, and the times just before and after it was read.
struct TextAnswer {
  Time before{};
  Result<std::string> text{};
  Time after{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TextAnswer, before, text, after)

}  // namespace accelstat::fdinfo
