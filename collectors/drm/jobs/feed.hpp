#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "collectors/drm/jobs/router.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/tracefs/trace_pump.hpp"

namespace accelstat::jobs {

/// Reads the whole machine's jobs once, for the devices that subscribe. While there is one, it has
/// a tracefs instance, and a thread that empties the buffers between polls and looks up each job's
/// thread before that can end. Any thread may call it.
class Feed {
 public:
  explicit Feed(Host host);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  /// All of the machine, subscribed or not.
  void set_gpus(std::vector<host::Gpu> gpus, bool has_unknown_device);

  Result<void> subscribe(const std::string& device);
  void unsubscribe(const std::string& device);

  /// All up to a moment ago. After a failure, every device has to subscribe anew.
  Result<Batch> take(const std::string& device, bool wants_spans = false);

  /// Whether the submissions of a driver's jobs are being read.
  [[nodiscard]] bool hears(std::string_view driver) const;

 private:
  class Session;

  host::TracePump::Watch pump();
  void end_session();

  Host host_;
  /// Held while a session begins or ends.
  std::mutex life_mutex_;
  std::unique_ptr<host::TracePump> pump_;

  mutable std::mutex mutex_;
  std::vector<host::Gpu> gpus_;
  bool has_unknown_device_ = false;
  std::unique_ptr<Session> session_;
};

}  // namespace accelstat::jobs
