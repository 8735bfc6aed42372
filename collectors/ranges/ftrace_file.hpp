#pragma once

#include <functional>

#include "collectors/collector.hpp"
#include "common/base/bytes.hpp"
#include "common/base/file.hpp"

namespace accelstat::ranges {

/// Whether a file's first bytes are those of ftrace's text.
bool is_ftrace_text(Bytes start);

/// Reports the ranges of its atrace markers. A file that has none is Reason::absent, and `sink` is
/// then not called. Lines that cannot be read are skipped, and the first is the error.
Result<void> replay(const File& file, const std::function<Sink&()>& sink,
                    const File::Progress& progress);

}  // namespace accelstat::ranges
