#pragma once

#include <string>

#include "common/base/file.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::http {

/// A TCP socket that listens. Clients queue there until a server takes it.
struct Listener {
  Descriptor socket;
  bool is_ipv6 = false;
  std::string address;  ///< with its port
};

Result<Listener> listen_on(const ListenAddress& address);

/// For a socket that another program has opened.
Result<Listener> adopt_listener(Descriptor socket);

}  // namespace accelstat::http
