#include "daemon/http/listener.hpp"

#include <algorithm>
#include <utility>  // before Asio, which in Boost 1.74 forgets it

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

namespace accelstat::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

std::string text_of(const std::string& host, unsigned port) {
  return fmt::format("{1}{0}{2}:{3}", host, host.find(':') == std::string::npos ? "" : "[",
                     host.find(':') == std::string::npos ? "" : "]", port);
}

error_code bind_to(tcp::acceptor& acceptor, const tcp::endpoint& endpoint, bool dual_stack) {
  error_code error;
  std::ignore = acceptor.close(error);
  if (acceptor.open(endpoint.protocol(), error)) return error;
  if (acceptor.set_option(tcp::acceptor::reuse_address{true}, error)) return error;
  if (endpoint.address().is_v6() && acceptor.set_option(asio::ip::v6_only{!dual_stack}, error)) {
    return error;
  }
  if (acceptor.bind(endpoint, error)) return error;
  return acceptor.listen(tcp::acceptor::max_listen_connections, error);
}

error_code bind_to(tcp::acceptor& acceptor, const ListenAddress& address) {
  if (address.host.empty()) {
    const error_code error = bind_to(acceptor, {tcp::v6(), address.port}, true);
    const bool has_no_ipv6 = error == asio::error::address_family_not_supported;
    return has_no_ipv6 ? bind_to(acceptor, {tcp::v4(), address.port}, false) : error;
  }
  error_code error;
  const auto found = tcp::resolver{acceptor.get_executor()}.resolve(
      address.host, std::to_string(address.port), tcp::resolver::numeric_service, error);
  if (error) return error;
  // As other exporters do, take IPv4 for a name that has both.
  const std::vector<tcp::endpoint> endpoints{found.begin(), found.end()};
  const auto v4 = std::ranges::find(endpoints, tcp::v4(), &tcp::endpoint::protocol);
  return bind_to(acceptor, v4 != endpoints.end() ? *v4 : endpoints.at(0), false);
}

bool has_option(const Descriptor& socket, int option, int wanted) {
  int value = 0;
  socklen_t size = sizeof value;
  return ::getsockopt(socket.get(), SOL_SOCKET, option, &value, &size) == 0 && value == wanted;
}

}  // namespace

Result<Listener> listen_on(const ListenAddress& address) {
  asio::io_context loop;
  tcp::acceptor acceptor{loop};
  if (const error_code error = bind_to(acceptor, address)) {
    return fail(error == asio::error::address_in_use ? Reason::busy : Reason::failed,
                "cannot listen on {}: {}; choose another with --web.listen-address",
                text_of(address.host, address.port), error.message());
  }
  return adopt_listener(Descriptor{acceptor.release()});
}

Result<Listener> adopt_listener(Descriptor socket) {
  tcp::endpoint bound;
  auto size = static_cast<socklen_t>(bound.capacity());
  if (!has_option(socket, SO_ACCEPTCONN, 1) || !has_option(socket, SO_TYPE, SOCK_STREAM) ||
      !(has_option(socket, SO_DOMAIN, AF_INET) || has_option(socket, SO_DOMAIN, AF_INET6)) ||
      ::getsockname(socket.get(), bound.data(), &size) != 0) {
    return fail(Reason::unsupported,
                "descriptor {} is not a listening TCP socket; in the socket unit, use "
                "ListenStream=PORT and Accept=no",
                socket.get());
  }
  return Listener{std::move(socket), bound.address().is_v6(),
                  text_of(bound.address().to_string(), bound.port())};
}

}  // namespace accelstat::http
