#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/base/file.hpp"

namespace accelstat::test {

struct Reply {
  int status = 0;                                ///< 0 if the server closed the connection instead
  std::map<std::string, std::string> headers{};  ///< names in lower case
  std::string body{};
};

/// A plain HTTP client, which shares no code with the server and can misbehave.
class Client {
 public:
  /// `address` is `127.0.0.1:PORT` or `[::1]:PORT`. A small window soon stops a writer.
  explicit Client(const std::string& address, bool small_window = false);

  /// Returns false once the server has closed the connection.
  bool send(std::string_view bytes);
  Reply receive(bool has_body = true);
  /// `headers` are whole lines.
  Reply get(const std::string& path, const std::string& headers = "");

  /// Reads until the server closes the connection, and returns how many bytes came. Throws if it
  /// never does.
  std::size_t read_to_end();

 private:
  bool fill();

  Descriptor socket_;
  std::string input_;
};

std::string gunzip(const std::string& bytes);
bool has_ipv6_loopback();

}  // namespace accelstat::test
