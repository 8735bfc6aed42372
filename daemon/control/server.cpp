#include "daemon/control/server.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <list>

#include "common/base/unix_socket.hpp"
#include "daemon/control/socket.hpp"

namespace accelstat::control {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using Unix = asio::local::stream_protocol;

constexpr Duration kClientTimeout = 5s;
constexpr std::size_t kMostConnections = 64;

}  // namespace

struct Server::State {
  using List = std::list<std::weak_ptr<Connection>>;

  State(asio::io_context& loop, Handler handler)
      : handler(std::move(handler)), acceptor(loop), retry(loop) {}

  Result<void> take(Result<Descriptor> listening, const std::filesystem::path& place) {
    if (!listening) return Failure{listening.error()};
    acceptor.assign(Unix{}, listening->release());
    path = place;
    return {};
  }

  void accept();
  /// The one to close for a newcomer: the end if there is room, and nothing if all await answers.
  std::optional<List::iterator> next_to_go();

  Handler handler;
  Unix::acceptor acceptor;
  asio::steady_timer retry;
  std::filesystem::path path;
  std::optional<gid_t> group;
  bool is_read_only = false;
  List connections;  ///< the oldest first
};

/// Its pending operation owns it.
class Server::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(const State& state, Unix::socket socket)
      : state_(state), socket_(std::move(socket)), timer_(socket_.get_executor()) {}

  void start() {
    if (!state_.is_read_only && !is_trusted(socket_.native_handle(), state_.group)) {
      refuse("permission denied: only root, the daemon's user and --control.group may do this");
      return;
    }
    limit_time();
    asio::async_read_until(
        socket_, asio::dynamic_buffer(text_, kLargestRequest), '\n',
        [self = shared_from_this()](error_code error, std::size_t) { self->on_request(error); });
  }

  [[nodiscard]] bool is_at_work() const { return static_cast<bool>(pending_); }

  void retry_answer() {
    if (is_at_work()) timer_.cancel();
  }

  void close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

 private:
  void limit_time() {
    timer_.expires_after(kClientTimeout);
    timer_.async_wait([weak = weak_from_this()](error_code error) {
      const auto self = weak.lock();
      if (self && !error && !self->is_at_work()) self->close();
    });
  }

  void on_request(error_code error) {
    if (error == asio::error::not_found) {
      refuse(fmt::format("the request is larger than the limit of {} bytes", kLargestRequest));
    } else if (error) {
      refuse("malformed request: it has no end of line");
    } else if (auto request = decode_request(text_.substr(0, text_.find('\n'))); !request) {
      refuse(request.error().message);
    } else if (state_.is_read_only && !only_reads(request->verb)) {
      refuse("permission denied: this socket only answers status and activity");
    } else {
      if (!only_reads(request->verb)) request->user = user_of_peer(socket_.native_handle());
      pending_ = state_.handler(*request);
      await_answer();
    }
  }

  void await_answer() {
    if (const auto answer = pending_()) {
      pending_ = nullptr;
      send(*answer);
      return;
    }
    // A device tells when it has settled, but not that it has stalled.
    timer_.expires_after(250ms);
    timer_.async_wait([self = shared_from_this()](error_code) { self->await_answer(); });
  }

  void refuse(std::string message) { send({{.errors = {std::move(message)}}}); }

  void send(const Answer& answer) {
    text_ = encode(answer.reply);
    if (!socket_.is_open() || !send_byte(socket_.native_handle(), text_.front(), answer.passed)) {
      return;
    }
    limit_time();
    asio::async_write(socket_, asio::buffer(text_) + 1,
                      [self = shared_from_this()](error_code, std::size_t) {});
  }

  const State& state_;
  Unix::socket socket_;
  asio::steady_timer timer_;
  std::string text_;
  Pending pending_;
};

std::optional<Server::State::List::iterator> Server::State::next_to_go() {
  connections.remove_if([](const auto& connection) { return connection.expired(); });
  if (connections.size() < kMostConnections) return connections.end();
  const auto silent = std::ranges::find_if(
      connections, [](const auto& each) { return !each.lock()->is_at_work(); });
  return silent != connections.end() ? std::optional{silent} : std::nullopt;
}

void Server::State::accept() {
  const auto accept_soon = [this] {
    retry.expires_after(20ms);
    retry.async_wait([this](error_code) { accept(); });
  };
  if (!next_to_go()) {
    accept_soon();
    return;
  }
  acceptor.async_accept([this, accept_soon](error_code error, Unix::socket socket) {
    if (error) {  // out of descriptors, most likely
      accept_soon();
      return;
    }
    if (const auto silent = next_to_go().value_or(connections.end()); silent != connections.end()) {
      silent->lock()->close();
      connections.erase(silent);
    }
    const auto connection = std::make_shared<Connection>(*this, std::move(socket));
    connections.push_back(connection);
    connection->start();
    accept();
  });
}

Server::Server(asio::io_context& loop, Handler handler)
    : state_(std::make_unique<State>(loop, std::move(handler))) {}

Server::~Server() { close(); }

Result<void> Server::listen(const std::filesystem::path& path, const std::string& group) {
  if (!group.empty()) {
    const auto number = find_group(group);
    if (!number) return Failure{number.error()};
    state_->group = *number;
  }
  return state_->take(listen_at(path, state_->group), path);
}

Result<void> Server::listen_read_only(const std::filesystem::path& path) {
  state_->is_read_only = true;
  return state_->take(listen_to_all_at(path, SOCK_STREAM, "cannot use " + path.native()), path);
}

void Server::start() {
  if (state_->acceptor.is_open()) state_->accept();
}

void Server::retry_answers() {
  for (const auto& each : state_->connections) {
    if (const auto connection = each.lock()) connection->retry_answer();
  }
}

void Server::close() {
  std::error_code ignored;
  if (!state_->path.empty()) std::filesystem::remove(std::exchange(state_->path, {}), ignored);
}

}  // namespace accelstat::control
