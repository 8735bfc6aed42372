#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>

#include "common/base/clock.hpp"
#include "common/base/worker.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/devices/snapshot.hpp"

namespace accelstat {

/// A device and the thread that drives it. Assignments go in and snapshots come out; no call here
/// waits for the device. The thread runs only while the device has collectors.
class DeviceThread : private Supervisor {
 public:
  /// A thread that has not been heard from for this long is stalled.
  static constexpr Duration kStallAfter = std::chrono::seconds{3};

  /// `timeline` may be null. `on_settled` is called on the thread, whenever the snapshot has come
  /// to show all that the device was asked.
  DeviceThread(const DeviceInfo& info, std::unique_ptr<Timeline> timeline,
               std::function<void()> on_settled);
  DeviceThread(const DeviceThread&) = delete;
  DeviceThread& operator=(const DeviceThread&) = delete;
  ~DeviceThread() override { request_stop(); }

  void assign(Assignment assignment);

  [[nodiscard]] DeviceView view(Time now) const;
  [[nodiscard]] bool is_running() const;

  void request_stop();
  /// Returns whether the thread had ended by `deadline`.
  bool wait_until(Time deadline);

 private:
  static constexpr Time kResting = Time::max();

  bool keep_going() override;
  Timeline* timeline() override { return timeline_.get(); }

  void run(Worker& worker);
  std::optional<Assignment> take_assignment();
  void publish();
  /// Returns false, and the thread then ends, if the device has nothing left to do.
  bool finish_round(bool has_offers);

  std::string id_;
  std::unique_ptr<Timeline> timeline_;
  std::function<void()> on_settled_;
  Device device_;  ///< the thread's alone
  std::atomic<Time> heard_from_ = kResting;
  std::atomic<bool> stopping_ = false;

  mutable std::mutex mutex_;
  std::optional<Assignment> inbox_;
  std::shared_ptr<const DeviceSnapshot> snapshot_;
  bool running_ = false;
  bool settled_ = false;

  std::optional<Worker> worker_;  ///< last, so that it ends before the rest is destroyed
};

}  // namespace accelstat
