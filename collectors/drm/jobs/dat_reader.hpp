#pragma once

#include <cstdint>
#include <functional>

#include "collectors/drm/jobs/events.hpp"
#include "common/base/file.hpp"

namespace accelstat::jobs {

/// A job's event, or a gap.
struct DatItem {
  Event event{};
  ShortText thread_name{};
  ShortText process_name{};
  /// For a gap, of whose event only the time is set.
  std::uint64_t lost = 0;
};

/// Passes on what a file from trace-cmd holds, in order of time. Errors begin with its path.
///
/// libtracecmd trusts the file, so it runs in a child process, which may crash or hang.
Result<void> read_dat(const File& file,
                      const std::function<std::uint64_t(std::uint64_t tid)>& pid_of,
                      const std::function<void(const DatItem&)>& take);

}  // namespace accelstat::jobs
