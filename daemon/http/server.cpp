// The only file that includes Beast, which is slow to compile.

#include "daemon/http/server.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <list>
#include <map>
#include <optional>
#include <set>

#include "daemon/http/fair_queue.hpp"
#include "daemon/http/gate.hpp"
#include "daemon/http/gzip.hpp"
#include "daemon/system/log.hpp"

namespace accelstat::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using boost::system::error_code;

std::string_view view(beast::string_view text) { return {text.data(), text.size()}; }

/// A target may also be a whole URL, as a client sends it to a proxy: see RFC 9112, 3.2.2.
std::string_view path_in(std::string_view target) {
  target = target.substr(0, target.find('?'));
  const std::size_t scheme_end = target.find("://");
  if (target.starts_with('/') || scheme_end == std::string_view::npos) return target;
  const std::size_t path = target.find('/', scheme_end + 3);
  return path != std::string_view::npos ? target.substr(path) : "/";
}

/// Who is at the other end, as far as can be told: a host has a whole /64 of IPv6.
std::string peer_of(const tcp::socket& socket) {
  error_code gone;
  const asio::ip::address address = socket.remote_endpoint(gone).address();
  if (address.is_v4() || address.to_v6().is_v4_mapped()) return address.to_string();
  auto bytes = address.to_v6().to_bytes();
  std::fill(bytes.begin() + 8, bytes.end(), 0);
  return asio::ip::address_v6{bytes}.to_string() + "/64";
}

/// Clients may have half of our descriptors; the devices need the rest.
std::size_t descriptors_for_clients() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur / 2 : 1;
}

}  // namespace

/// What a connection waits for.
enum class Phase : std::uint8_t { reading, checking, writing };

/// What the connections share: the handler, the gate, the limits and the list of them all.
class Server::State {
 public:
  using List = std::list<std::shared_ptr<Connection>>;

  State(asio::io_context& loop, Handler handler, Limits limits)
      : loop(loop), handler(std::move(handler)), limits(limits) {
    this->limits.connections = std::min(limits.connections, descriptors_for_clients());
  }

  void accept(tcp::acceptor& acceptor);
  void queue_handshake(const std::shared_ptr<Connection>& connection);
  void start_next_handshake();
  void make_room();
  void limit_held_bytes();

  asio::io_context& loop;
  Handler handler;
  Limits limits;
  Gate gate;
  std::list<tcp::acceptor> acceptors;
  List connections;  ///< the one that has waited longest first
  FairQueue<std::weak_ptr<Connection>> handshakes;
  bool is_pacing_handshakes = false;
  asio::steady_timer handshake_timer{loop};
};

/// Reads a request, writes its response, and starts again. The state's list and the pending
/// operations own it; close() ends both.
class Server::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(State& state, tcp::socket socket)
      : state_(state),
        socket_(std::move(socket)),
        peer_(peer_of(socket_)),
        tls_context_(state.gate.policy().tls),
        deadline_(state.loop),
        buffer_(state.limits.header_bytes) {}

  void start() {
    place_ = state_.connections.insert(state_.connections.end(), shared_from_this());
    error_code ignored;
    std::ignore = socket_.set_option(tcp::no_delay{true}, ignored);
    if (tls_context_) {
      wait_for_hello();
    } else {
      read_request();
    }
  }

  void close() {
    if (!socket_.is_open()) return;
    const auto self = shared_from_this();
    error_code ignored;
    std::ignore = socket_.close(ignored);
    deadline_.cancel();
    state_.connections.erase(place_);
  }

  /// The body that is being written, if any.
  [[nodiscard]] const std::string* body() const { return body_.get(); }
  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] const std::string& peer() const { return peer_; }
  /// Between two requests.
  [[nodiscard]] bool is_idle() const { return is_idle_; }

  /// It was made under TLS settings that are no longer in force.
  [[nodiscard]] bool is_outdated() const { return tls_context_ != state_.gate.policy().tls; }

 private:
  friend State;  // it gives handshakes their turns

  void on_stream(auto operation) { tls_ ? operation(*tls_) : operation(socket_); }
  /// A completion handler that goes on with `step`, unless the connection has been closed.
  auto then(void (Connection::*step)(error_code)) {
    return [self = shared_from_this(), step](error_code error, auto... /*bytes*/) {
      if (self->socket_.is_open()) std::invoke(step, self, error);
    };
  }

  /// Begins a new phase, which must end within `time`.
  void allow(Duration time) {
    state_.connections.splice(state_.connections.end(), state_.connections, place_);
    deadline_.expires_after(time);
    deadline_.async_wait(then(&Connection::on_deadline));
  }

  void on_deadline(error_code /*error*/) {
    if (deadline_.expiry() <= Clock::now()) close();
  }

  void wait_for_hello() {
    allow(state_.limits.read);
    socket_.async_wait(tcp::socket::wait_read, then(&Connection::on_hello));
  }

  void on_hello(error_code /*error*/) { state_.queue_handshake(shared_from_this()); }

  void shake_hands() {
    SSL_CTX_up_ref(tls_context_.get());
    asio::ssl::context context{tls_context_.get()};
    tls_.emplace(socket_, context);
    tls_->async_handshake(asio::ssl::stream_base::server, then(&Connection::on_handshake));
  }

  void on_handshake(error_code error) {
    if (!error) {
      read_request();
      return;
    }
    const long verdict = SSL_get_verify_result(tls_.value().native_handle());
    log::write(
        LogLevel::debug, "TLS handshake failed",
        {{"peer", peer_},
         {"err", verdict == X509_V_OK ? error.message() : X509_verify_cert_error_string(verdict)}});
    tls_.reset();
    if (error.category() == asio::error::get_ssl_category() &&
        ERR_GET_REASON(static_cast<unsigned long>(error.value())) == SSL_R_HTTP_REQUEST) {
      parser_.emplace();
      respond(text_response(400, "This port speaks TLS; use https://.\n"), false);
    } else {
      hang_up();
    }
  }

  void read_request() {
    allow(state_.limits.read);
    parser_.emplace().header_limit(state_.limits.header_bytes);
    on_stream([this](auto& stream) {
      beast::http::async_read_header(stream, buffer_, *parser_, then(&Connection::on_request));
    });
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
      act_on(state_.gate.admit(peer_, authorization(), when_checked()));
    }
  }

  [[nodiscard]] std::string_view authorization() const {
    return view(parser_.value().get()[beast::http::field::authorization]);
  }

  Passwords::Done when_checked() {
    return [&loop = state_.loop, weak = weak_from_this()](bool was_checked) {
      asio::post(loop, [weak, was_checked] {
        const auto self = weak.lock();
        if (!self || !self->socket_.is_open()) return;
        self->act_on(self->state_.gate.conclude(self->authorization(), was_checked));
      });
    };
  }

  void act_on(Verdict verdict) {
    const auto& request = parser_.value().get();
    // A request's body is never read, so nothing can follow one.
    const bool keep_alive = request.keep_alive() && parser_->is_done();
    if (verdict == Verdict::pending) {
      phase_ = Phase::checking;
      allow(state_.limits.read);
    } else if (verdict == Verdict::unauthorized) {
      respond(text_response(401, "This needs a user's name and password.\n"), keep_alive);
    } else if (verdict == Verdict::too_many) {
      respond(text_response(429, "Too many requests.\n"), keep_alive);
    } else {
      const bool gzip = accepts_gzip(view(request[beast::http::field::accept_encoding]));
      respond(state_.handler({path_in(view(request.target())), gzip}), keep_alive);
    }
  }

  void respond(Response response, bool keep_alive) {
    using beast::http::field;
    const auto& request = parser_.value().get();
    phase_ = Phase::writing;
    body_ = std::move(response.body);
    response_ = {};
    response_.version(request.version());
    response_.result(response.status);
    response_.keep_alive(keep_alive);
    response_.set(field::content_type, std::string{response.content_type});
    response_.set(field::vary, "Accept-Encoding");
    if (response.is_gzip) response_.set(field::content_encoding, "gzip");
    if (response.status == 405) response_.set(field::allow, "GET, HEAD");
    if (response.status == 401) response_.set(field::www_authenticate, "Basic");
    for (const auto& [name, value] : state_.gate.policy().settings.headers)
      response_.set(name, value);
    response_.content_length(body_->size());
    if (request.method() != beast::http::verb::head) {
      response_.body() = {body_->data(), body_->size()};
    }

    allow(state_.limits.write);
    state_.limit_held_bytes();
    on_stream([this](auto& stream) {
      beast::http::async_write(stream, response_, then(&Connection::on_written));
    });
  }

  void on_written(error_code error) {
    phase_ = Phase::reading;
    body_.reset();
    if (error) {
      close();
    } else if (!response_.keep_alive() || is_outdated()) {
      hang_up();
    } else if (buffer_.size() > 0) {
      read_request();
    } else {
      allow(state_.limits.idle);
      is_idle_ = true;
      on_stream([this](auto& stream) {
        stream.async_read_some(buffer_.prepare(1), then(&Connection::on_first_byte));
      });
    }
  }

  void on_first_byte(error_code error) {
    if (error) {
      close();
      return;
    }
    is_idle_ = false;
    buffer_.commit(1);
    read_request();
  }

  /// Closing with bytes unread would reset the connection, and might destroy the response.
  void hang_up() {
    allow(std::chrono::seconds{1});
    if (tls_) {
      tls_->async_shutdown(then(&Connection::stop_sending));
    } else {
      stop_sending({});
    }
  }

  void stop_sending(error_code error) {
    discard_input(socket_.shutdown(tcp::socket::shutdown_send, error));
  }

  void discard_input(error_code error) {
    if (error) {
      close();
      return;
    }
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(buffer_.max_size()), then(&Connection::discard_input));
  }

  State& state_;
  State::List::iterator place_;
  tcp::socket socket_;
  std::string peer_;
  TlsContext tls_context_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  Phase phase_ = Phase::reading;
  bool is_idle_ = false;
  asio::steady_timer deadline_;
  beast::flat_buffer buffer_;
  std::optional<beast::http::request_parser<beast::http::empty_body>> parser_;
  std::shared_ptr<const std::string> body_;
  beast::http::response<beast::http::span_body<const char>> response_;
};

void Server::State::accept(tcp::acceptor& acceptor) {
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

void Server::State::queue_handshake(const std::shared_ptr<Connection>& connection) {
  handshakes.add(connection->peer(), connection);
  if (!is_pacing_handshakes) start_next_handshake();
}

/// A handshake keeps the loop busy for a millisecond or more. The pause after each lets it accept
/// new clients, which would otherwise wait in the kernel behind a whole flood.
void Server::State::start_next_handshake() {
  handshakes.remove_if([](const auto& waiting) { return waiting.expired(); });
  is_pacing_handshakes = !handshakes.empty();
  if (!is_pacing_handshakes) return;
  const auto connection = handshakes.next().lock();
  handshakes.remove_if([&](const auto& waiting) { return waiting.lock() == connection; });
  connection->shake_hands();
  asio::post(loop, [this] {
    handshake_timer.expires_after(std::chrono::milliseconds{2});
    handshake_timer.async_wait([this](error_code) { start_next_handshake(); });
  });
}

/// Drops from the largest crowd, of one peer and in one phase. So a flood of clients that are idle,
/// or never read, or guess passwords, ends no scrape from elsewhere or in another phase.
void Server::State::make_room() {
  std::map<std::pair<std::string_view, Phase>, std::size_t> crowds;
  for (const auto& each : connections) ++crowds[{each->peer(), each->phase()}];
  const auto oldest = std::ranges::max_element(
      connections, {}, [&](const auto& each) { return crowds.at({each->peer(), each->phase()}); });
  if (oldest != connections.end()) (*oldest)->close();
}

/// Keeps the newest bodies that fit, and always two of the largest, whatever their size.
void Server::State::limit_held_bytes() {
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
    : state_(std::make_unique<State>(loop, std::move(handler), limits)) {}

Server::~Server() = default;

void Server::add(Listener listener) {
  state_->acceptors.emplace_back(state_->loop, listener.is_ipv6 ? tcp::v6() : tcp::v4(),
                                 listener.socket.release());
}

void Server::start() {
  for (tcp::acceptor& acceptor : state_->acceptors) state_->accept(acceptor);
}

void Server::set_policy(Policy policy) {
  state_->gate.set_policy(std::move(policy));
  for (const auto& connection : State::List{state_->connections}) {
    if (connection->is_outdated() && connection->is_idle()) connection->close();
  }
}

const Policy& Server::policy() const { return state_->gate.policy(); }

bool Server::shut_down(Time deadline) { return state_->gate.shut_down(deadline); }

}  // namespace accelstat::http
