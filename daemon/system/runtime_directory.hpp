#pragma once

#include <filesystem>

#include "common/base/file.hpp"
#include "common/base/result.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat {

inline constexpr const char* kSystemRuntimeDirectory = "/run/accelstat";

/// As set or, failing that, the default for this user and environment.
std::filesystem::path runtime_directory(const Settings& settings);
/// By a setting, or by RUNTIME_DIRECTORY.
bool is_runtime_directory_given(const Settings& settings);
std::filesystem::path control_socket(const Settings& settings);
/// The one beside it, through which any user may look.
std::filesystem::path read_only_socket(std::filesystem::path control_socket);
std::filesystem::path probe_socket(const Settings& settings);

/// Makes the folder and locks it against a second daemon, for as long as the descriptor is open.
/// The kernel releases the lock however we end, so there is never a stale one.
Result<Descriptor> lock_runtime_directory(const std::filesystem::path& folder);

}  // namespace accelstat
