#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/base/clock.hpp"
#include "common/base/result.hpp"

namespace accelstat::allocations {

/// Calls a gRPC method that takes an empty message, on a Unix socket, and returns the message of
/// its answer. Each call has its own connection, so a server that restarts needs no care.
Result<std::string> call_grpc(const std::filesystem::path& socket, std::string_view method,
                              Time deadline);

}  // namespace accelstat::allocations
