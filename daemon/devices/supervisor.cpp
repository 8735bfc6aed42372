#include "daemon/devices/supervisor.hpp"

#include "daemon/system/log.hpp"

namespace accelstat {

void Supervisor::on_skipped_input(const Target& target, const Error& error) {
  log::warn("input skipped", {{"device", target.device},
                              {"collector", target.collector},
                              {"reason", name_of(error.reason)},
                              {"err", error.message}});
}

void Supervisor::on_warning(const Target& target, const std::string& text) {
  log::warn(text, {{"device", target.device}, {"collector", target.collector}});
}

void Supervisor::on_new_state(const Target& target, const CollectorStatus& status) {
  const std::string message = fmt::format("collector {}", name_of(status.state));
  if (status.last_error.empty()) {
    log::info(message, {{"device", target.device}, {"collector", target.collector}});
  } else {
    log::warn(
        message,
        {{"device", target.device}, {"collector", target.collector}, {"why", status.last_error}});
  }
}

void Supervisor::on_failed_exit(const Target& target, const Error& error) {
  if (error.reason == Reason::absent) return;  // a device that has gone runs no counter
  log::warn("counters may still be running",
            {{"device", target.device}, {"collector", target.collector}, {"why", error.message}});
}

}  // namespace accelstat
