#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

#include "collectors/collector.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/proc/pod_names.hpp"
#include "collectors/host/proc/tasks.hpp"
#include "collectors/host/spans.hpp"
#include "common/base/clock.hpp"

namespace accelstat::host {

/// It borrows from `identity`.
Owner owner_of(const Identity& identity);

void report_spans(Sink& sink, const Spans& spans);

/// The host's processes and threads that have series on one device. Its collectors all report
/// through this, so that a task has one name and one workload, ends once, and never inherits from
/// an id's last owner.
class Owners {
 public:
  explicit Owners(const Host& host) : procfs_(host.procfs), pod_names_(host.rootfs) {}

  /// Valid until the next call, and while `who` is.
  Owner owner(Sink& sink, const IdentityPtr& who);
  void add(Sink& sink, Meter meter, const IdentityPtr& who, const Work& work) {
    sink.add(meter, owner(sink, who), work);
  }
  /// Looks at most once a second.
  void end_those_gone(Sink& sink, Time now);

 private:
  struct Process {
    HostTask task;
    Workload workload;
    std::map<std::uint64_t, HostTask> threads{};
    int looks_for_name = 0;
  };

  void rename(Sink& sink, Process& process);

  std::filesystem::path procfs_;
  PodNames pod_names_;
  std::map<std::uint64_t, Process> processes_;
  /// Threads of no known process cannot be looked up, so they end when idle. By id: the last work.
  std::map<std::uint64_t, Time> strays_;
  Time now_;
  Time next_look_;
};

}  // namespace accelstat::host
