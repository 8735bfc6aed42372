#pragma once

#include <filesystem>

#include "collectors/allocations/grant.hpp"

namespace accelstat::allocations {

/// Reads the folder that a Slurm prolog fills. Each file is named after a GPU, and holds the ids of
/// its jobs, which share it equally.
Result<Grants> read_job_directory(const std::filesystem::path& folder);

}  // namespace accelstat::allocations
