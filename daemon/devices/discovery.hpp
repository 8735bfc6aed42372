#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/worker.hpp"
#include "config/settings.hpp"
#include "daemon/devices/sources.hpp"

namespace accelstat {

/// Keeps looking for hardware, on a thread for each vendor, so that a library that hangs holds up
/// nothing else. Only the event loop calls it.
class Discovery {
 public:
  /// `on_change` is called on one of those threads, when offers() or notes() may have changed.
  Discovery(const std::vector<Surveyor>& surveyors, std::function<void()> on_change);

  void configure(const Settings& settings);
  /// The collectors that are stopped or paused on any device.
  void set_held(const std::set<std::string, std::less<>>& collectors);

  /// Whether each wanted vendor has had its first look.
  [[nodiscard]] bool has_looked() const;
  [[nodiscard]] std::vector<Offer> offers(const Settings& settings) const;
  [[nodiscard]] std::vector<Note> notes() const;

  void request_stop();
  /// Returns false if a thread was still stuck at `deadline`; this then cannot be destroyed.
  bool wait_until(Time deadline);

 private:
  struct Scout {
    Surveyor surveyor;
    std::atomic<bool> wanted = false;
    std::optional<Survey> latest{};  ///< under the mutex
    std::optional<Worker> worker{};  ///< from when it is first wanted
  };

  void run(Scout& scout, Worker& worker);

  std::function<void()> on_change_;
  std::atomic<Duration> interval_{};
  mutable std::mutex mutex_;
  std::list<Scout> scouts_;
};

}  // namespace accelstat
