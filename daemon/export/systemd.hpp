#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/file.hpp"
#include "daemon/devices/snapshot.hpp"

/// What the daemon and systemd tell each other. Without systemd, none of it has any effect.
namespace accelstat::systemd {

/// The sockets of a socket unit.
std::vector<Descriptor> inherited_sockets();

void report_ready();
void report_reloading();
void report_stopping();

/// Keeps the line that `systemctl status` shows up to date, and the watchdog quiet.
class Reporter {
 public:
  Reporter();

  /// The longest that may pass between two calls of tick().
  [[nodiscard]] Duration interval() const;

  void tick(std::span<const DeviceView> devices, bool last_reload_succeeded);

 private:
  std::optional<Duration> watchdog_;
  std::string status_;
};

}  // namespace accelstat::systemd
