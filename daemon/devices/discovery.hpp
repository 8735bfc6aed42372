#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include "collectors/source.hpp"
#include "common/base/clock.hpp"
#include "common/base/worker.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat {

/// The machine, by those of the settings that need a restart to change.
Host host_of(const Settings& settings);

/// Keeps looking for hardware, on a thread for each source, so that a library that hangs holds up
/// nothing else. Only the event loop calls it.
class Discovery {
 public:
  /// `on_change` is called on one of those threads, when offers() or notes() may have changed.
  Discovery(Sources sources, Host host, std::function<void()> on_change);

  void configure(const Settings& settings);
  /// The collectors that are stopped or paused on any device.
  void set_suspended(const std::set<std::string, std::less<>>& collectors);

  /// Whether each source that wants scans has had its first.
  [[nodiscard]] bool has_looked() const;
  [[nodiscard]] std::vector<Offer> offers(const Settings& settings) const;
  [[nodiscard]] std::vector<Note> notes() const;

  void request_stop();
  /// Returns false if a thread was still stuck at `deadline`; this then cannot be destroyed.
  bool wait_until(Time deadline);

 private:
  struct ScanThread {
    const Source* source = nullptr;
    std::atomic<bool> is_wanted = false;
    std::atomic<bool> is_suspended = false;
    std::optional<Inventory> latest{};  ///< under the mutex
    std::optional<Worker> worker{};     ///< from when it is first wanted
  };

  void run(ScanThread& thread, Worker& worker);
  [[nodiscard]] OptionValues options() const;
  void publish(ScanThread& thread, const Inventory& inventory);
  /// The mutex must be held.
  [[nodiscard]] std::vector<Note> distinct_notes() const;

  Host host_;
  std::function<void()> on_change_;
  std::atomic<Duration> interval_{};
  mutable std::mutex mutex_;
  OptionValues options_;  ///< under the mutex
  std::list<ScanThread> threads_;
};

}  // namespace accelstat
