#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

#include "base/clock.hpp"
#include "collectors/collector.hpp"
#include "collectors/feeds/tasks.hpp"

namespace accelstat::feeds {

/// It borrows from `identity`.
Owner owner_of(const Identity& identity);

/// The host's processes and threads that have series on one device. Its collectors all report
/// through this, so that a task has one name, ends once, and never inherits from an id's last
/// owner.
class Owners {
 public:
  explicit Owners(std::filesystem::path procfs) : procfs_(std::move(procfs)) {}

  void add(Sink& sink, Meter meter, const Who& who, const Work& work);
  /// Looks at most once a second.
  void end_those_gone(Sink& sink, Time now);

 private:
  struct Process {
    HostTask task;
    std::map<std::uint64_t, HostTask> threads{};
  };

  std::filesystem::path procfs_;
  std::map<std::uint64_t, Process> processes_;
  /// Threads of no known process cannot be looked up, so they end when idle. By id: the last work.
  std::map<std::uint64_t, Time> strays_;
  Time now_;
  Time next_look_;
};

}  // namespace accelstat::feeds
