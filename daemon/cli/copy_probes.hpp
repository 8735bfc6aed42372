#pragma once

#include <filesystem>

#include "daemon/cli/console.hpp"

namespace accelstat::cli {

/// The folder of the probes that came with this program.
Result<std::filesystem::path> find_probes();

/// Copies the probes that were installed with this program. The image has no `cp` for an init
/// container to do that with.
Exit copy_probes(const std::filesystem::path& folder);

}  // namespace accelstat::cli
