#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/condition.hpp"
#include "base/file.hpp"
#include "collectors/collector.hpp"
#include "collectors/feeds/proc/tasks.hpp"
#include "collectors/feeds/spans.hpp"
#include "collectors/losses.hpp"
#include "collectors/probes/ranges/sums.hpp"
#include "collectors/probes/wire.hpp"

namespace accelstat::feeds {

/// Who launched which kernel.
struct Launcher {
  std::uint64_t connection;  ///< a kernel's id means something only within one
  std::uint64_t tenant;      ///< the pod, else the user
  std::uint64_t kernel;
  Who who;

  auto operator<=>(const Launcher&) const = default;
};

struct Launched {
  std::uint64_t executions = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t waves = 0;
};

struct ProbeTrace {
  Launcher launcher;
  File file;
};

/// What the probes have said of one device since its last poll.
struct ProbeBatch {
  std::map<Launcher, Launched> kernels;
  ranges::Sums<Who> ranges;
  std::map<std::uint64_t, std::size_t> entries;  ///< of those two, by tenant
  Spans spans;
  std::optional<ProbeTrace> trace;
  bool has_turn_ended = false;
  std::vector<std::uint64_t> closed;  ///< connections
  std::map<std::string_view, std::uint64_t> losses;
};

/// Where the probe server and the devices' threads meet. No call but withdraw() waits.
class ProbeHub {
 public:
  ProbeHub();

  // For the devices.
  void subscribe(const std::string& device, wire::Platform platform);
  /// Waits a moment for a turn that is under way to end. What has come can still be taken.
  void withdraw(const std::string& device);
  ProbeBatch take(const std::string& device);
  /// Stands until a turn ends. With 0, takes the wish back.
  void wish_for_trace(const std::string& device, std::uint64_t most_bytes);

  // For the server.
  struct Wish {
    wire::Platform platform{};
    bool is_counting = false;
    std::uint64_t trace_bytes = 0;
  };
  /// Of every device that has ever subscribed.
  using Wishes = std::map<std::string, Wish>;

  /// Readable from wake(), or a change of the wishes, until they are next read.
  [[nodiscard]] int bell() const { return bell_.get(); }
  void wake() const;
  Wishes wishes();

  void add(const std::string& device, Launcher launcher, const Launched& more);
  void add(const std::string& device, std::uint64_t tenant, ranges::Sums<Who>::Key key,
           const ranges::Sum& more);
  void add(const std::string& device, Who who, timeline::Span span);
  void drop_spans(const std::string& device, std::uint64_t count);
  void lose(const std::string& device, std::string_view reason, std::uint64_t count);
  void close(const std::string& device, std::uint64_t connection);
  /// Returns the most bytes that the trace may have; 0 if none is wanted now.
  std::uint64_t begin_turn(const std::string& device);
  void end_turn(const std::string& device, std::optional<ProbeTrace> trace);

  /// The daemon is about to exit, so a device that withdraws is not being paused.
  std::atomic<bool> is_closing = false;
  std::atomic<bool> has_timeline = false;

 private:
  struct Inbox {
    Wish wish;
    bool has_turn = false;
    ProbeBatch batch;
  };

  /// Null unless the device is counting. The mutex must be held.
  ProbeBatch* open_batch(const std::string& device);

  Descriptor bell_;
  std::mutex mutex_;
  Condition turn_ended_;
  std::map<std::string, Inbox> inboxes_;
};

}  // namespace accelstat::feeds
