#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

#include "common/base/result.hpp"

namespace accelstat::jobs {

using Processes = std::map<std::uint64_t, std::uint64_t>;  ///< by thread

/// A copy of tracefs's saved_tgids: lines of "TID PID". Empty if there is no such file.
Result<Processes> read_saved_tgids(const std::filesystem::path& path);

}  // namespace accelstat::jobs
