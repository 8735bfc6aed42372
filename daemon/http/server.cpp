// The only file that includes Beast, which is slow to compile.

#include "daemon/http/server.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <list>
#include <optional>
#include <set>

#include "daemon/http/gzip.hpp"

namespace accelstat::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using boost::system::error_code;

std::string_view view(beast::string_view text) { return {text.data(), text.size()}; }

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

/// Clients may have half of our descriptors; the devices need the rest.
std::size_t descriptors_for_clients() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur / 2 : 1;
}

}  // namespace

/// What the connections share: the handler, the limits and the list of them all.
class Server::Hub {
 public:
  using List = std::list<std::shared_ptr<Connection>>;

  Hub(asio::io_context& loop, Handler handler, Limits limits)
      : loop(loop), handler(std::move(handler)), limits(limits) {
    this->limits.connections = std::min(limits.connections, descriptors_for_clients());
  }

  void accept(tcp::acceptor& acceptor);
  void make_room();
  void limit_held_bytes();

  asio::io_context& loop;
  Handler handler;
  Limits limits;
  std::list<tcp::acceptor> acceptors;
  List connections;  ///< the one that has waited longest first
};

/// Reads a request, writes its response, and starts again. The hub's list and the pending
/// operations own it; close() ends both.
class Server::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Hub& hub, tcp::socket socket)
      : hub_(hub),
        socket_(std::move(socket)),
        deadline_(hub.loop),
        buffer_(hub.limits.header_bytes) {}

  void start() {
    place_ = hub_.connections.insert(hub_.connections.end(), shared_from_this());
    error_code ignored;
    std::ignore = socket_.set_option(tcp::no_delay{true}, ignored);
    read_request();
  }

  void close() {
    if (!socket_.is_open()) return;
    const auto self = shared_from_this();
    error_code ignored;
    std::ignore = socket_.close(ignored);
    deadline_.cancel();
    hub_.connections.erase(place_);
  }

  /// The body that is being written, if any.
  [[nodiscard]] const std::string* body() const { return body_.get(); }

 private:
  /// A completion handler that goes on with `step`, unless the connection has been closed.
  auto then(void (Connection::*step)(error_code)) {
    return [self = shared_from_this(), step](error_code error, auto... /*bytes*/) {
      if (self->socket_.is_open()) std::invoke(step, self, error);
    };
  }

  /// Begins a new phase, which must end within `time`.
  void allow(Duration time) {
    hub_.connections.splice(hub_.connections.end(), hub_.connections, place_);
    deadline_.expires_after(time);
    deadline_.async_wait(then(&Connection::on_deadline));
  }

  void on_deadline(error_code /*error*/) {
    if (deadline_.expiry() <= Clock::now()) close();
  }

  void read_request() {
    allow(hub_.limits.read);
    parser_.emplace().header_limit(hub_.limits.header_bytes);
    beast::http::async_read_header(socket_, buffer_, *parser_, then(&Connection::on_request));
  }

  void on_request(error_code error) {
    using beast::http::verb;
    using beast::http::error::buffer_overflow;
    using beast::http::error::header_limit;
    const auto& request = parser_.value().get();
    if (error == header_limit || error == buffer_overflow) {
      respond(text_response(431, "The request's header is too large.\n"), false);
    } else if (error == beast::http::error::end_of_stream ||
               (error && error.category() != make_error_code(header_limit).category())) {
      close();
    } else if (error) {
      respond(text_response(400, "This is not an HTTP/1 request.\n"), false);
    } else if (request.method() != verb::get && request.method() != verb::head) {
      respond(text_response(405, "Only GET and HEAD are allowed.\n"), false);
    } else {
      const std::string_view target = view(request.target());
      const bool gzip = accepts_gzip(view(request[beast::http::field::accept_encoding]));
      // A request's body is never read, so nothing can follow one.
      respond(hub_.handler({target.substr(0, target.find('?')), gzip}),
              request.keep_alive() && parser_->is_done());
    }
  }

  void respond(Response response, bool keep_alive) {
    using beast::http::field;
    const auto& request = parser_.value().get();
    body_ = std::move(response.body);
    response_ = {};
    response_.version(request.version());
    response_.result(response.status);
    response_.keep_alive(keep_alive);
    response_.set(field::content_type, std::string{response.content_type});
    response_.set(field::vary, "Accept-Encoding");
    if (response.is_gzip) response_.set(field::content_encoding, "gzip");
    if (response.status == 405) response_.set(field::allow, "GET, HEAD");
    response_.content_length(body_->size());
    if (request.method() != beast::http::verb::head) {
      response_.body() = {body_->data(), body_->size()};
    }

    allow(hub_.limits.write);
    hub_.limit_held_bytes();
    beast::http::async_write(socket_, response_, then(&Connection::on_written));
  }

  void on_written(error_code error) {
    body_.reset();
    if (error) {
      close();
    } else if (!response_.keep_alive()) {
      // Closing with bytes unread would reset the connection, and might destroy the response.
      allow(std::chrono::seconds{1});
      discard_input(socket_.shutdown(tcp::socket::shutdown_send, error));
    } else if (buffer_.size() > 0) {
      read_request();
    } else {
      allow(hub_.limits.idle);
      socket_.async_wait(tcp::socket::wait_read, then(&Connection::on_readable));
    }
  }

  void on_readable(error_code /*error*/) { read_request(); }

  void discard_input(error_code error) {
    if (error) {
      close();
      return;
    }
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(buffer_.max_size()), then(&Connection::discard_input));
  }

  Hub& hub_;
  Hub::List::iterator place_;
  tcp::socket socket_;
  asio::steady_timer deadline_;
  beast::flat_buffer buffer_;
  std::optional<beast::http::request_parser<beast::http::empty_body>> parser_;
  std::shared_ptr<const std::string> body_;
  beast::http::response<beast::http::span_body<const char>> response_;
};

void Server::Hub::accept(tcp::acceptor& acceptor) {
  acceptor.async_accept([this, &acceptor](error_code error, tcp::socket socket) {
    if (!error) {
      if (connections.size() >= limits.connections) make_room();
      std::make_shared<Connection>(*this, std::move(socket))->start();
      accept(acceptor);
      return;
    }
    // Out of descriptors, most likely. Trying again at once would spin.
    make_room();
    auto pause = std::make_shared<asio::steady_timer>(loop, std::chrono::milliseconds{20});
    pause->async_wait([this, &acceptor, pause](error_code) { accept(acceptor); });
  });
}

/// Drops from the larger crowd, so that a flood of idle clients cannot end a scrape that is being
/// written, nor a flood of clients that never read end one that is about to ask.
void Server::Hub::make_room() {
  const auto is_writing = [](const auto& connection) { return connection->body() != nullptr; };
  const auto writing = static_cast<std::size_t>(std::ranges::count_if(connections, is_writing));
  const auto oldest = std::ranges::find(connections, writing * 2 > connections.size(), is_writing);
  if (oldest != connections.end()) (*oldest)->close();
}

/// Keeps the newest bodies that fit, and always two of the largest, whatever their size.
void Server::Hub::limit_held_bytes() {
  std::vector<std::shared_ptr<Connection>> writing;
  std::size_t room = limits.held_bytes;
  for (const auto& connection : connections) {
    if (connection->body() == nullptr) continue;
    writing.push_back(connection);
    room = std::max(room, connection->body()->size() * 5 / 2);
  }
  std::ranges::reverse(writing);
  std::set<const std::string*> kept;
  for (const auto& connection : writing) {
    const std::string* body = connection->body();
    if (kept.contains(body)) continue;
    if (body->size() > room) {
      connection->close();
    } else {
      room -= body->size();
      kept.insert(body);
    }
  }
}

Server::Server(asio::io_context& loop, Handler handler, Limits limits)
    : hub_(std::make_unique<Hub>(loop, std::move(handler), limits)) {}

Server::~Server() = default;

Result<std::string> Server::listen(const ListenAddress& address) {
  tcp::acceptor acceptor{hub_->loop};
  if (const error_code error = bind_to(acceptor, address)) {
    return fail(error == asio::error::address_in_use ? Reason::busy : Reason::failed,
                "cannot listen on {}: {}; choose another with --web.listen-address",
                text_of(address.host, address.port), error.message());
  }
  const tcp::endpoint bound = acceptor.local_endpoint();
  hub_->acceptors.push_back(std::move(acceptor));
  return text_of(bound.address().to_string(), bound.port());
}

void Server::start() {
  for (tcp::acceptor& acceptor : hub_->acceptors) hub_->accept(acceptor);
}

}  // namespace accelstat::http
