#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "common/base/result.hpp"
#include "daemon/control/controller.hpp"

namespace boost::asio {
class io_context;
}

namespace accelstat::control {

/// Serves the control socket on the event loop: one request and one answer a connection.
class Server {
 public:
  using Handler = std::function<Pending(const Request&)>;

  Server(boost::asio::io_context& loop, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// The loop must not run after this.
  ~Server();

  /// `group` may be empty. Clients queue until start().
  Result<void> listen(const std::filesystem::path& path, const std::string& group);
  /// In place of listen(): any user may connect, and nobody may change anything.
  Result<void> listen_read_only(const std::filesystem::path& path);
  void start();
  /// Call it when a pending answer may have become ready.
  void retry_answers();
  /// Removes the socket.
  void close();

 private:
  struct State;
  class Connection;
  std::unique_ptr<State> state_;
};

}  // namespace accelstat::control
