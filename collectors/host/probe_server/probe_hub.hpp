#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "collectors/host/proc/tasks.hpp"
#include "collectors/host/spans.hpp"
#include "collectors/model/losses.hpp"
#include "common/base/clock.hpp"
#include "common/base/condition.hpp"
#include "common/base/file.hpp"
#include "common/protocol/sums.hpp"
#include "common/protocol/wire.hpp"

namespace accelstat::host {

/// Who launched which kernel.
struct LaunchKey {
  std::uint64_t connection;  ///< a kernel's id means something only within one
  std::uint64_t tenant;      ///< the pod, else the user
  std::uint64_t kernel;
  IdentityPtr who;
  std::shared_ptr<const std::string> name{};  ///< the kernel's; null if it is not known

  auto operator<=>(const LaunchKey&) const = default;
};

struct LaunchTotals {
  std::uint64_t executions = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t waves = 0;
};

struct ProbeTrace {
  LaunchKey launcher;
  File file;
};

/// What the probes have said of one device since its last poll.
struct ProbeBatch {
  std::map<LaunchKey, LaunchTotals> kernels;
  ranges::Sums<IdentityPtr> ranges;
  std::map<std::uint64_t, std::size_t> entries;  ///< of those two, by tenant
  Spans spans;
  std::optional<ProbeTrace> trace;
  bool has_grant_ended = false;
  std::vector<std::uint64_t> closed;  ///< connections
  std::map<std::string_view, std::uint64_t> losses;
};

/// Where the probe server and the devices' threads meet. No call but withdraw() waits.
class ProbeHub {
 public:
  ProbeHub();

  // For the devices.
  void subscribe(const std::string& device, wire::Platform platform);
  /// Waits a moment for a grant that is under way to end. What has come can still be taken.
  void withdraw(const std::string& device);
  ProbeBatch take(const std::string& device);
  /// Stands until a grant ends. With 0, takes the subscription back.
  void request_trace(const std::string& device, std::uint64_t most_bytes);

  // For the server.
  struct Subscription {
    wire::Platform platform{};
    bool is_counting = false;
    std::uint64_t trace_bytes = 0;
  };
  /// Of every device that has ever subscribed.
  using Subscriptions = std::map<std::string, Subscription>;

  /// Readable from wake(), or a change of the subscriptions, until they are next read.
  [[nodiscard]] int wake_fd() const { return wake_fd_.get(); }
  void wake() const;
  Subscriptions subscriptions();

  void add(const std::string& device, LaunchKey launcher, const LaunchTotals& more);
  void add(const std::string& device, std::uint64_t tenant, ranges::Sums<IdentityPtr>::Key key,
           const ranges::Sum& more);
  void add(const std::string& device, IdentityPtr who, timeline::Span span);
  void drop_spans(const std::string& device, std::uint64_t count);
  void lose(const std::string& device, std::string_view reason, std::uint64_t count);
  void close(const std::string& device, std::uint64_t connection);
  /// Returns the most bytes that the trace may have; 0 if none is wanted now.
  std::uint64_t begin_grant(const std::string& device);
  void end_grant(const std::string& device, std::optional<ProbeTrace> trace);

  /// The daemon is about to exit, so a device that withdraws is not being paused.
  std::atomic<bool> is_closing = false;
  std::atomic<bool> has_timeline = false;

 private:
  struct Inbox {
    Subscription subscription;
    bool has_grant = false;
    ProbeBatch batch;
  };

  /// Null unless the device is counting. The mutex must be held.
  ProbeBatch* open_batch(const std::string& device);

  Descriptor wake_fd_;
  std::mutex mutex_;
  Condition grant_ended_;
  std::map<std::string, Inbox> inboxes_;
};

}  // namespace accelstat::host
