#pragma once

#include <functional>
#include <string>

#include "collectors/collector.hpp"
#include "common/base/bytes.hpp"
#include "common/base/file.hpp"

namespace accelstat::jobs {

/// Whether a file's first bytes are those of a recording by trace-cmd.
bool is_trace_file(Bytes start);

/// Reports the jobs in a file from trace-cmd, each to the sink of its device. Their processes come
/// from a saved_tgids.txt beside it. The work before an error has been reported.
///
/// It forks, so the program must have no other thread.
Result<void> replay(const File& file,
                    const std::function<Sink&(const std::string& device)>& sink_of);

}  // namespace accelstat::jobs
