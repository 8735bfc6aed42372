#pragma once

#include <sys/socket.h>

#include <filesystem>
#include <string>

#include "common/base/file.hpp"

namespace accelstat {

/// Binds a Unix socket of `type` at `path`, in place of one that a killed daemon left there. Errors
/// begin with `place`.
Result<Descriptor> bind_at(const std::filesystem::path& path, int type, const std::string& place);

/// The same, and listens there for every local user.
Result<Descriptor> listen_to_all_at(const std::filesystem::path& path, int type,
                                    const std::string& place);

/// Reads and writes on the socket give up after `timeout_seconds`. A socket that a killed
/// daemon has left is `absent`.
Result<Descriptor> connect_to(const std::filesystem::path& path, int timeout_seconds);

/// Who is at the other end. If the kernel does not say, the ids are -1, which is nobody.
ucred peer_of(int socket);

}  // namespace accelstat
