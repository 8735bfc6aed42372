#pragma once

#include "common/base/file.hpp"

namespace accelstat::host {

/// Closes a descriptor that a stranger chose. That can take as long as they like: a socket may
/// linger, and FUSE may not answer. So another thread does it, while fewer than 64 are stuck.
void discard(Descriptor descriptor);

/// Closes a stranger's connection, whose unread packets may hold such descriptors.
void hang_up(Descriptor socket);

}  // namespace accelstat::host
