#pragma once

#include <string>
#include "collectors/sink.hpp"
#include "daemon/devices/snapshot.hpp"

namespace accelstat {

/// Whoever drives one device: the daemon, or a command. Unless overridden, events go to the log.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  [[nodiscard]] virtual Time now() const { return Clock::now(); }
  /// These three are as in Sink.
  virtual bool keep_going() { return true; }
  virtual Timeline* timeline() { return nullptr; }
  virtual Capture* capture() { return nullptr; }

  virtual void on_skipped_input(const Target& target, const Error& error);
  virtual void on_warning(const Target& target, const std::string& text);
  virtual void on_new_state(const Target& target, const CollectorStatus& status);
  virtual void on_failed_exit(const Target& target, const Error& error);
};

}  // namespace accelstat
