#include "tests/support/client.hpp"

#include <arpa/inet.h>
#include <libdeflate.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <sstream>
#include <stdexcept>

#include "common/base/text.hpp"

namespace accelstat::test {

Client::Client(const std::string& address, bool small_window) {
  const bool v6 = address.starts_with("[::1]:");
  if (!v6 && !address.starts_with("127.0.0.1:")) {
    throw std::runtime_error{"not loopback: " + address};
  }
  const auto port = htons(std::stoi(address.substr(address.rfind(':') + 1)));
  socket_ = Descriptor{::socket(v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const timeval timeout{30, 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  const int window = 4096;
  if (small_window) ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, &window, sizeof window);

  const sockaddr_in to4{AF_INET, port, {htonl(INADDR_LOOPBACK)}, {}};
  const sockaddr_in6 to6{AF_INET6, port, 0, in6addr_loopback, 0};
  const void* to = v6 ? static_cast<const void*>(&to6) : &to4;
  if (::connect(socket_.get(), static_cast<const sockaddr*>(to), v6 ? sizeof to6 : sizeof to4) !=
      0) {
    throw std::runtime_error{"cannot connect to " + address};
  }
}

bool Client::send(std::string_view bytes) {
  return ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) >= 0;
}

bool Client::fill() {
  std::array<char, 65536> buffer{};
  const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (count < 0 && errno == EAGAIN) throw std::runtime_error{"the server is silent"};
  if (count > 0) input_.append(buffer.data(), count);
  return count > 0;
}

Reply Client::receive(bool has_body) {
  while (input_.find("\r\n\r\n") == std::string::npos) {
    if (!fill()) return {};
  }
  const std::size_t end = input_.find("\r\n\r\n") + 4;
  std::istringstream lines{input_.substr(0, end - 2)};
  std::string line;
  std::getline(lines, line);
  if (!line.starts_with("HTTP/1.")) throw std::runtime_error{"not a response: " + line};
  Reply reply{std::stoi(line.substr(9))};
  while (std::getline(lines, line)) {
    const std::size_t colon = line.find(':');
    reply.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }

  std::size_t length = 0;
  if (has_body) {
    const auto stated = reply.headers.find("content-length");
    length = stated != reply.headers.end() ? std::stoul(stated->second) : read_to_end() - end;
  }
  while (input_.size() < end + length) {
    if (!fill()) return {};
  }
  reply.body = input_.substr(end, length);
  input_.erase(0, end + length);
  return reply;
}

Reply Client::get(const std::string& path, const std::string& headers) {
  send("GET " + path + " HTTP/1.0\r\nHost: test\r\nConnection: keep-alive\r\n" + headers + "\r\n");
  return receive();
}

std::size_t Client::read_to_end() {
  while (fill()) {
  }
  return input_.size();
}

std::string gunzip(const std::string& bytes) {
  std::uint32_t size = 0;  // the last field of the format
  std::memcpy(&size, &bytes.at(bytes.size() - sizeof size), sizeof size);
  std::string text(size, '\0');
  libdeflate_decompressor* decompressor = libdeflate_alloc_decompressor();
  const auto result = libdeflate_gzip_decompress(decompressor, bytes.data(), bytes.size(),
                                                 text.data(), size, nullptr);
  libdeflate_free_decompressor(decompressor);
  if (result != LIBDEFLATE_SUCCESS) throw std::runtime_error{"not gzip"};
  return text;
}

bool has_ipv6_loopback() {
  const Descriptor socket{::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in6 any_port{AF_INET6, 0, 0, in6addr_loopback, 0};
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&any_port), sizeof any_port) == 0;
}

}  // namespace accelstat::test
