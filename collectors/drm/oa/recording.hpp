#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "collectors/drm/oa/options.hpp"
#include "collectors/file_format.hpp"
#include "common/base/bytes.hpp"
#include "common/base/file.hpp"

namespace accelstat::oa {

struct Playback {
  /// Only these count, unless there is none.
  std::set<std::uint64_t> contexts{};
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
