#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/drm/oa/metrics.hpp"
#include "collectors/drm/oa/options.hpp"
#include "common/base/bytes.hpp"
#include "common/base/file.hpp"

namespace accelstat::oa {

/// A stretch of a recording.
struct Run {
  std::optional<std::uint32_t> context{};  ///< absent if it was idle, or several ran
  double start_seconds = 0;                ///< since the first report
  std::vector<Reading> counters{};
};

struct Playback {
  /// Only these count, unless there is none.
  std::set<std::uint32_t> contexts{};
  /// Asks for a Run at each context switch. An aggregation period asks for one as each ends.
  bool by_context = false;
};

/// Whether a file's first bytes are those of a recording by IGT.
bool is_recording(Bytes start);

/// Reports what a file from i915-perf-recorder holds, with its contexts for processes. The work
/// before an error has been reported.
Result<void> replay(const File& file, const Options& options, const Playback& playback, Sink& sink,
                    const std::function<void(Run)>& take_run, const File::Progress& progress);

}  // namespace accelstat::oa
