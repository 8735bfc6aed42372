#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collectors/host/probe_server/probe_health.hpp"
#include "common/base/clock.hpp"
#include "common/timeline/options.hpp"
#include "daemon/devices/snapshot.hpp"
#include "daemon/export/activity/monitor.hpp"
#include "daemon/http/message.hpp"

namespace accelstat::http {

/// All that the network may see of the daemon.
struct DaemonView {
  std::string telemetry_path;
  std::vector<DeviceView> devices;
  bool last_reload_succeeded = true;
  host::ProbeHealth probes{};
  std::optional<timeline::Tally> timeline{};

  bool operator==(const DaemonView&) const = default;
};

/// Answers each route from snapshots alone.
class Routes {
 public:
  Routes(const activity::Monitor& monitor, std::function<activity::Node()> describe_node)
      : monitor_(monitor), describe_node_(std::move(describe_node)) {}

  Response answer(const Request& request, const DaemonView& daemon, Time now);

  /// Frees the last scrape once it is too old to serve again.
  void expire(Time now);

 private:
  void retire_scrape();
  Response scrape(bool gzip, const DaemonView& daemon, Time now);

  /// The last scrape serves all who ask before anything changes, so a crowd costs one rendering.
  struct Scrape {
    DaemonView of;
    Time made;
    std::shared_ptr<std::string> plain;
    std::shared_ptr<const std::string> gzip;
  };
  Scrape last_;
  /// The memory of the page before: fresh memory would cost more than all the rendering.
  std::string spare_;
  Time spare_expires_;

  const activity::Monitor& monitor_;
  std::function<activity::Node()> describe_node_;
  /// By path, with the time until which each serves again.
  std::map<std::string, std::pair<Response, Time>> recent_;
};

}  // namespace accelstat::http
