#include "collectors/host/probe_server/probe_server.hpp"
#include "common/base/unix_socket.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;

/// The least time between two rounds of reading, so that no crowd of probes keeps us awake.
constexpr Duration kReadingRest = 20ms;
constexpr std::size_t kMostPeers = 4096;

}  // namespace

ProbeServer::ProbeServer(Descriptor listener, std::shared_ptr<Proc> proc, ProbeHub& hub,
                         std::function<void(const ErrorReport&)> on_error)
    : listener_(std::move(listener)),
      epoll_(::epoll_create1(EPOLL_CLOEXEC)),
      on_error_(std::move(on_error)),
      setting_{std::move(proc), hub, {}, std::bind_front(&ProbeServer::report_error, this)},
      shares_our_pids_(shows_our_pids(setting_.proc->folder())),
      // The devices and the scrapes need descriptors too.
      most_connections_(
          std::min(kMostPeers, static_cast<std::size_t>(::sysconf(_SC_OPEN_MAX)) / 4)) {}

ProbeHealth ProbeServer::health() const {
  const std::lock_guard lock{mutex_};
  return health_;
}

void ProbeServer::serve() {
  const bool has_news = wait();
  const Time now = Clock::now();
  if (has_news) setting_.subscriptions = setting_.hub.subscriptions();
  if (now >= next_accept_) accept(now);
  if (now >= next_read_) read(now);
  if (has_news || now >= next_upkeep_) {
    next_upkeep_ = now + 1s;
    for (auto& [id, peer] : peers_) peer.follow_subscriptions(now);
    for (auto each = tenants_.begin(); each != tenants_.end();) {
      ProbeTenant& tenant = each->second;
      const bool owes = !tenant.bytes.is_full(now) || !tenant.spans.is_full(now) ||
                        !tenant.series.is_full(now) || now < tenant.no_grants_until;
      each = tenant.connections == 0 && !owes ? tenants_.erase(each) : std::next(each);
    }
  }
  grant_traces(now);
  const std::lock_guard lock{mutex_};
  health_.connections = peers_.size();
}

bool ProbeServer::wait() {
  const Time now = Clock::now();
  Time until = tenants_.empty() ? now + 1h : next_upkeep_;
  const auto unless_resting = [&](const Descriptor& descriptor, Time rest_ends) {
    if (now < rest_ends) until = std::min(until, rest_ends);
    return pollfd{now < rest_ends ? -1 : descriptor.get(), POLLIN, 0};
  };
  std::array watched{pollfd{setting_.hub.wake_fd(), POLLIN, 0},
                     unless_resting(listener_, next_accept_), unless_resting(epoll_, next_read_)};
  const auto time = std::chrono::ceil<std::chrono::milliseconds>(std::max(until, now) - now);
  ::poll(watched.data(), watched.size(), static_cast<int>(time.count()));
  return watched[0].revents != 0;
}

/// At once as a rule, since a process must be looked up while it lives.
void ProbeServer::accept(Time now) {
  bool is_flooded = false;
  for (int count = 0; count < 32; ++count) {
    Descriptor socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    if (!socket && errno == EAGAIN && !is_flooded) return;
    if (!socket) break;
    if (!admit(std::move(socket), now)) is_flooded = true;
  }
  next_accept_ = now + kReadingRest;
}

IdentityPtr ProbeServer::identify(std::uint64_t pid) {
  if (pid == 0 || !shares_our_pids_) {
    report_error(ProbeError::foreign_pid, nullptr,
                 "its work is unattributed, as its pid means nothing here; run the daemon in the "
                 "host's pid namespace");
    return nullptr;
  }
  const IdentityPtr who =
      setting_.proc->read(pid, [](const std::filesystem::path& procfs, std::uint64_t id) {
        const HostTask process = find_process(procfs, id).value_or(HostTask{id});
        return std::make_shared<const Identity>(identify_process(procfs, process));
      });
  return who ? who : std::make_shared<const Identity>(Identity{HostTask{pid}});
}

bool ProbeServer::admit(Descriptor socket, Time now) {
  const ucred peer = peer_of(socket.get());
  const IdentityPtr who = identify(static_cast<std::uint64_t>(peer.pid));
  const bool is_pod = who && !who->workload.pod_uid.empty();
  const std::string name = is_pod ? "pod " + who->workload.pod_uid : std::to_string(peer.uid);
  const std::uint64_t id = ++last_id_;
  ProbeTenant& tenant = tenants_.try_emplace(name, ProbeTenant{id}).first->second;

  epoll_event interest{EPOLLIN, {.u64 = id}};
  if (has_room_for(tenant, who, now) &&
      ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket.get(), &interest) == 0) {
    peers_.try_emplace(id, id, std::move(socket), who, tenant, setting_);
    return true;
  }
  ProbePeer{id, std::move(socket), who, tenant, setting_}.refuse(now);
  return false;
}

bool ProbeServer::has_room_for(ProbeTenant& tenant, const IdentityPtr& who, Time now) {
  // The second half of the room is for those who have little of it.
  const bool is_crowded = peers_.size() >= most_connections_ / 2 && tenant.connections >= 16;
  if (tenant.connections >= ProbeTenant::kMostConnections || is_crowded ||
      peers_.size() >= most_connections_) {
    report_error(ProbeError::connections, who, "it is refused: there are too many connections");
    return false;
  }
  if (!tenant.series.take(now)) {
    report_error(ProbeError::series, who,
                 "it is refused: its pod or user has too many new processes");
    return false;
  }
  return true;
}

void ProbeServer::read(Time now) {
  std::vector<epoll_event> events(peers_.size() + 1);
  const int count = ::epoll_wait(epoll_.get(), events.data(), static_cast<int>(events.size()), 0);
  if (count <= 0) return;
  for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(count))) {
    // A child that is being spawned may hold a closed one's socket for a moment.
    const auto peer = peers_.find(std::uint64_t{event.data.u64});
    if (peer == peers_.end()) continue;
    if (peer->second.read(now)) {
      peer->second.follow_subscriptions(now);
    } else {
      peers_.erase(peer);
    }
  }
  next_read_ = Clock::now() + kReadingRest;
}

void ProbeServer::grant_traces(Time now) {
  for (const auto& [device, subscription] : setting_.subscriptions) {
    if (subscription.trace_bytes == 0) continue;
    ProbePeer* next = nullptr;
    bool is_taken = false;
    for (auto& [id, peer] : peers_) {
      is_taken = is_taken || peer.has_grant(device);
      if (!peer.could_trace(device, now)) continue;
      if (next == nullptr || peer.last_grant() < next->last_grant()) next = &peer;
    }
    if (next != nullptr && !is_taken) next->take_grant(device, now);
  }
}

void ProbeServer::report_error(ProbeError error, const IdentityPtr& who, const std::string& text) {
  {
    const std::lock_guard lock{mutex_};
    ++health_.errors[error];
  }
  const Time now = Clock::now();
  if (now < quiet_until_[error]) return;
  quiet_until_[error] = now + 10min;
  on_error_({kProbeErrorNames.at(static_cast<std::size_t>(error)), who, text});
}

}  // namespace accelstat::host
