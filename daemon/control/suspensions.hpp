#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/base/file.hpp"
#include "daemon/devices/fleet.hpp"

namespace accelstat::control {

using Targets = std::set<Target>;

/// Who asked for a stop or a pause, and why. Either may be empty.
struct Origin {
  std::string user{};
  std::string reason{};
};

/// What a device can be asked for by, beside its id.
struct DeviceNames {
  std::string vendor{};
  std::string uuid{};
};
using Directory = std::map<std::string, DeviceNames>;  ///< by id

/// The stops and pauses in force. They are kept in the runtime directory, so they outlast a restart
/// of the daemon; a stop or pause that cannot be saved is not made.
///
/// A pause's holder has a descriptor that locks a file there. The kernel lets go of the lock
/// however the holder ends, whichever pid namespace it is in and whether or not the daemon runs.
class Suspensions {
 public:
  /// Dates, since a monotonic clock means nothing after a reboot.
  using Date = std::chrono::time_point<std::chrono::system_clock, std::chrono::milliseconds>;

  struct Lease {
    std::uint64_t id;
    Descriptor lock;  ///< for the holder, if there is to be one
  };

  explicit Suspensions(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Result<void> load();

  /// The names of a device that is stopped or paused are saved, since it may go away meanwhile.
  void learn(const Directory& present);
  [[nodiscard]] const Directory& directory() const { return directory_; }

  Result<void> stop(const Targets& targets, const Origin& origin = {});
  /// Ends their stops, and those of their pauses that have no holder. It does so even if it
  /// fails, which means that a next daemon would not know.
  Result<void> release(const Targets& targets);
  Result<Lease> pause(const Targets& targets, std::optional<Date> until, bool has_holder,
                      const Origin& origin = {});
  void cancel(std::uint64_t pause);

  /// Ends the pauses whose time is up or whose holder has gone. Returns whether there were any.
  bool expire(Date now);

  [[nodiscard]] std::map<Target, State> states() const;
  [[nodiscard]] bool has_pauses() const { return !record_.pauses.empty(); }
  [[nodiscard]] bool is_paused(const Target& target, bool by_holder_only) const;
  /// For an operator; empty if the target is not held.
  [[nodiscard]] std::string why(const Target& target, Date now) const;

 private:
  struct Pause {
    Targets targets;
    std::optional<Date> until;
    bool has_holder = false;
    Origin origin{};
  };

  struct Record {
    std::map<Target, Origin> stops;
    std::map<std::uint64_t, Pause> pauses;  ///< by id
  };

  Result<void> commit(Record record);
  [[nodiscard]] std::filesystem::path lock_file(std::uint64_t pause) const;
  [[nodiscard]] bool has_living_holder(std::uint64_t pause) const;

  std::filesystem::path folder_;
  Record record_;
  Directory directory_;
  bool is_saved_ = true;
  std::uint64_t last_id_ = 0;
};

}  // namespace accelstat::control
