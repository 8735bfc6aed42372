#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "collectors/host/probe_server/probe_peer.hpp"

namespace accelstat::host {

/// Serves the probe socket, which any local user may connect to.
class ProbeServer {
 public:
  struct ErrorReport {
    std::string_view reason;
    IdentityPtr who;
    std::string text;
  };

  /// `on_error` hears of each kind of error at most once in ten minutes.
  ProbeServer(Descriptor listener, std::shared_ptr<Proc> proc, ProbeHub& hub,
              std::function<void(const ErrorReport&)> on_error);

  /// Waits for something to do, or for the hub's wake(), and does it. Only one thread may call it.
  void serve();

  /// Any thread may.
  [[nodiscard]] ProbeHealth health() const;

 private:
  /// Returns whether the hub has been woken.
  bool wait();
  void accept(Time now);
  /// Returns false if it is refused.
  bool admit(Descriptor socket, Time now);
  bool has_room_for(ProbeTenant& tenant, const IdentityPtr& who, Time now);
  IdentityPtr identify(std::uint64_t pid);
  void read(Time now);
  void grant_traces(Time now);
  void report_error(ProbeError error, const IdentityPtr& who, const std::string& text);

  Descriptor listener_;
  Descriptor epoll_;
  std::function<void(const ErrorReport&)> on_error_;
  ProbePeer::Setting setting_;
  bool shares_our_pids_;
  std::size_t most_connections_;

  std::map<std::string, ProbeTenant> tenants_;
  std::map<std::uint64_t, ProbePeer> peers_;
  std::uint64_t last_id_ = 0;
  Time next_read_;
  Time next_accept_;
  Time next_upkeep_;
  std::map<ProbeError, Time> quiet_until_;

  mutable std::mutex mutex_;
  ProbeHealth health_;
};

}  // namespace accelstat::host
