#pragma once

#include "collectors/collector.hpp"
#include "common/base/bytes.hpp"
#include "common/base/file.hpp"

namespace accelstat::dpa {

/// Whether a file's first bytes are those of `accelstat record`'s file of a card.
bool is_tape(Bytes start);

/// Reports what it holds. The work before an error has been reported.
Result<void> replay(const File& file, Sink& sink, const File::Progress& progress);

}  // namespace accelstat::dpa
