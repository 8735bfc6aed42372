#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collectors/collector.hpp"
#include "common/base/clock.hpp"
#include "daemon/devices/device_thread.hpp"
#include "daemon/devices/timeline.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat {

/// All the devices of the machine, as they come and go. Only the event loop calls it.
class Fleet {
 public:
  /// `on_settled` is called on a device's thread: see DeviceThread.
  explicit Fleet(TimelineFile* timeline = nullptr, std::function<void()> on_settled = {})
      : timeline_(timeline), on_settled_(std::move(on_settled)) {}

  /// Why the offers may have changed. A device that a reload takes away is not missing.
  enum class Cause : std::uint8_t { scan, reload };

  /// Groups the offers by device, and gives each device's thread its own.
  void update(const std::vector<Offer>& offers, const Settings& settings, Time now,
              Cause cause = Cause::scan);

  /// Sets which collectors are `stopped` or `paused`, present or not, and passes on the commands.
  void command(std::map<Target, State> suspensions, const std::map<Target, Command>& commands = {});

  /// Logs stalls, and forgets the devices that went a linger ago. Call it about once a second.
  void tick(Time now);

  /// The collectors that are on offer.
  [[nodiscard]] std::vector<Target> targets() const;
  /// Those that the missing devices had. Once they are stopped, their device is not missed.
  [[nodiscard]] std::vector<Target> missing_targets() const;
  [[nodiscard]] std::vector<DeviceView> views(Time now) const;

  /// Returns false if a thread was still stuck at `deadline`; the fleet then cannot be destroyed.
  bool shut_down(Time deadline);

 private:
  struct Member {
    Member(const DeviceInfo& info, const Fleet& fleet)
        : thread(info, fleet.timeline_ != nullptr ? fleet.timeline_->for_device(info) : nullptr,
                 fleet.on_settled_) {}

    DeviceThread thread;
    Assignment assigned{};  ///< without its commands
    /// A device that has gone keeps its totals for a linger, and counts on if it returns.
    std::optional<Time> gone_since;
    bool stalled = false;
  };

  struct Missing {
    std::shared_ptr<const DeviceSnapshot> snapshot;  ///< with no totals
    std::vector<Target> targets;
  };

  void note_missing(const std::vector<Offer>& last_offers);
  void forget_stopped();

  TimelineFile* timeline_;
  std::function<void()> on_settled_;
  std::map<std::string, Member> members_;   ///< by device id
  std::map<std::string, Missing> missing_;  ///< the same
  std::map<Target, State> suspensions_;
  Duration linger_{};
};

}  // namespace accelstat
