#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "collectors/source.hpp"
#include "common/base/file.hpp"
#include "daemon/control/protocol.hpp"
#include "daemon/control/suspensions.hpp"
#include "daemon/devices/fleet.hpp"

namespace accelstat::control {

struct Answer {
  Reply reply;
  Descriptor passed{};  ///< the lock of a pause, for its holder
};

/// Gives the answer once the devices have done what was asked, or cannot.
using Pending = std::function<std::optional<Answer>()>;

/// Carries out operators' requests. Only the event loop calls it, and it never waits.
class Controller {
 public:
  static constexpr Duration kTimeout = std::chrono::seconds{20};

  /// Applies the holds that an earlier daemon left in `folder`.
  Controller(Fleet& fleet, const std::filesystem::path& folder,
             std::function<std::vector<Note>()> notes);

  /// It takes `activity` for a status with advice.
  Pending begin(Request request);

  /// Ends the pauses that are over. Returns whether any is left, and so whether to call it again.
  bool expire_pauses();
  /// Why each stop and pause is in force.
  [[nodiscard]] std::map<Target, std::string> holds() const;
  /// Those that are stopped or paused on any device.
  [[nodiscard]] std::set<std::string, std::less<>> suspended_collectors() const;

 private:
  /// A request that has been passed to the devices.
  struct Job {
    Verb verb;
    bool wants_advice;
    bool names_collector;
    Targets targets{};
    Time deadline = Clock::now() + kTimeout;
    std::vector<std::string> errors{};
    std::vector<std::string> warnings{};
    std::optional<Suspensions::Lease> lease{};
  };

  Result<Targets> resolve(const Request& request);
  Result<void> apply(const Request& request, Job& job);
  std::optional<Answer> finish(Job& job);
  [[nodiscard]] CollectorReport report_on(const Target& target,
                                          const std::vector<DeviceView>& views) const;

  Fleet& fleet_;
  Suspensions suspensions_;
  std::function<std::vector<Note>()> notes_;
};

}  // namespace accelstat::control
