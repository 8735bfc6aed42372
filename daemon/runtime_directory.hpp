#pragma once

#include <filesystem>

#include "base/file.hpp"
#include "base/result.hpp"

namespace accelstat {

/// `configured` or, if that is empty, the default for this user and environment.
std::filesystem::path runtime_directory(const std::filesystem::path& configured);

/// Makes the folder and locks it against a second daemon, for as long as the descriptor is open.
/// The kernel releases the lock however we end, so there is never a stale one.
Result<Descriptor> lock_runtime_directory(const std::filesystem::path& folder);

}  // namespace accelstat
