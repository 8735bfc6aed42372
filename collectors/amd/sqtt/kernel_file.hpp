#pragma once

#include "collectors/file_format.hpp"

/// Replays the file of `rocprofv3 --kernel-trace` by itself, as a probe's reports.
namespace accelstat::sqtt {

bool is_kernel_trace(Bytes start);
Result<void> play_kernel_trace(const RecordedFiles& recorded, Replayer& replayer);

}  // namespace accelstat::sqtt
