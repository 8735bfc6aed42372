#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/base/result.hpp"

/// The system calls of both ends of the control socket.
namespace accelstat::control {

/// A group's number, from its name or its number.
Result<gid_t> find_group(const std::string& group);

Result<Descriptor> listen_at(const std::filesystem::path& path, std::optional<gid_t> group);

/// Whether the peer is root, our own user, or in the group. The socket's mode says the same, but
/// that can be changed, or lost in a mount.
bool is_trusted(int socket, std::optional<gid_t> group);

/// Such as "root", or "alice as root" after sudo. A user that /etc/passwd lacks is a number.
std::string user_of_peer(int socket);

/// Sends one byte, with a descriptor if one is given. It does not wait.
bool send_byte(int socket, char byte, const Descriptor& passed);

struct Received {
  std::string bytes;
  Descriptor passed;
};

/// Reads up to the end of a line.
Result<Received> receive_line(int socket);

}  // namespace accelstat::control
