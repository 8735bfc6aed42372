#pragma once

#include <chrono>
#include <memory>

#include "common/base/clock.hpp"
#include "daemon/http/listener.hpp"
#include "daemon/http/message.hpp"
#include "daemon/http/policy.hpp"

namespace boost::asio {
class io_context;
}

namespace accelstat::http {

struct Limits {
  Duration read = std::chrono::seconds{10};   ///< for a handshake, a header or a password's check
  Duration write = std::chrono::seconds{30};  ///< for a whole response
  Duration idle = std::chrono::seconds{75};   ///< between requests; past a 1-minute scrape interval
  std::uint32_t header_bytes = 8 * 1024;
  /// A new connection is never refused: the oldest of the largest crowd makes room for it.
  std::size_t connections = 256;
  /// Of the pages that are being written. Past it, the oldest readers are dropped.
  std::size_t held_bytes = std::size_t{16} << 20U;
};

/// An HTTP/1.1 server on the event loop. No client can make it wait.
class Server {
 public:
  Server(boost::asio::io_context& loop, Handler handler, Limits limits = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// The loop must not run after this.
  ~Server();

  void add(Listener listener);
  void start();

  /// Connections that were made under other TLS settings are closed, each after its response.
  void set_policy(Policy policy);
  [[nodiscard]] const Policy& policy() const;

  /// Returns whether the thread that checks passwords had ended by `deadline`.
  bool shut_down(Time deadline);

 private:
  class State;
  class Connection;
  std::unique_ptr<State> state_;
};

}  // namespace accelstat::http
