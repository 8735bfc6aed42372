#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include "collectors/energy.hpp"
#include "collectors/host/proc/processes.hpp"
#include "collectors/memory.hpp"
#include "collectors/model/aliases.hpp"
#include "collectors/model/meter_spec.hpp"
#include "common/base/bytes.hpp"
#include "common/base/clock.hpp"
#include "common/base/result.hpp"
#include "common/timeline/span.hpp"

namespace accelstat {

/// What goes wrong while a collector runs on.
class Health {
 public:
  virtual ~Health() = default;

  /// Work went uncounted. A count of 0 makes the series exist, so that its first rise is seen.
  virtual void loss(std::string_view reason, std::uint64_t count) = 0;
  /// One input was bad, and the collector goes on with the rest.
  virtual void error(const Error& error) = 0;
  /// The same for an error that comes back at every poll: it is counted, and left to warn().
  virtual void count_errors(Reason reason, std::uint64_t count) = 0;
  /// Tells the operator, once for each text.
  virtual void warn(const std::string& text) = 0;
  /// This read succeeded for only a part of the device. The state shows it, but nothing is stopped.
  virtual void degraded(const Error& error) = 0;
  /// This read went without some figures, such as "memory", that have no part in the state.
  /// `doctor` explains it, and it counts as an error unless the device just has no such figures.
  virtual void missing(std::string_view figures, const Error& error) = 0;
};

/// Takes the times of single pieces of work, which have been added to a meter too.
class Timeline {
 public:
  virtual ~Timeline() = default;

  virtual void add(const Owner& owner, timeline::Span span) = 0;
  virtual void drop(std::uint64_t count) = 0;
};

/// Takes a device's raw input, for `accelstat record`.
class Capture {
 public:
  virtual ~Capture() = default;

  /// Appends to one of the device's files in the recording.
  virtual void append(const std::string& file, Bytes bytes) = 0;
  /// What a process's or thread's name is saved as: under --anonymous another, of up to 16 bytes.
  virtual std::string saved_name(std::string_view name) { return std::string{name}; }
};

/// Figures that an operator switches on or off for all collectors.
enum class Extra : std::uint8_t { vitals, kernel_names };

class Meter;

/// A collector's only way out. Its device implements it.
class Sink {
 public:
  virtual ~Sink() = default;

  [[nodiscard]] virtual Time now() const = 0;
  [[nodiscard]] virtual Duration poll_interval() const = 0;
  /// Call this often during long work, or it looks like a hang. False means: return soon.
  [[nodiscard]] virtual bool keep_going() = 0;

  /// Declares what is measured. A counter's device total exists from the first call on.
  virtual Meter meter(const MeterSpec& spec) = 0;
  /// The meter of usage_seconds, for this poll. Absent if that time is not wanted, as another
  /// collector's is in use. A preferred source asks at every poll that it covers, busy or not.
  virtual std::optional<Meter> usage(const UsageSpec& spec) = 0;
  /// This poll's usage will be reported later, so its energy waits too. `is_at_work` says whether
  /// there is known to be some.
  virtual void defer_usage(bool is_at_work) = 0;
  /// Whether any collector has had usage so far in this poll.
  [[nodiscard]] virtual bool has_worked() const = 0;
  /// The thread has ended or, with no thread given, the process and all its threads. The host's
  /// processes need no such call.
  virtual void end(const Owner& owner) = 0;

  /// Adds to a counter, sets a gauge, or observes for a histogram: one of the device as a whole.
  virtual void record(const Metric& metric, LabelValues own_labels, double value) = 0;
  /// Removes all that has been recorded of a gauge.
  virtual void clear(const Metric& gauge) = 0;

  virtual host::Processes& processes() = 0;
  virtual Health& health() = 0;
  /// The names of the device's partitions, which its vendor's collector keeps up to date.
  virtual Aliases& partitions() = 0;
  /// Null when memory is not measured.
  virtual Memory* memory() = 0;
  /// The same for energy.
  virtual Energy* energy() = 0;
  [[nodiscard]] virtual bool wants(Extra extra) const = 0;
  /// Null when none is written.
  virtual Timeline* timeline() = 0;
  /// Null unless `accelstat record` runs.
  virtual Capture* capture() = 0;

 private:
  friend Meter;
  virtual void add(MeterId meter, const Owner& owner, const Work& work, LabelValues breakdown) = 0;
};

/// Where the work of one MeterSpec goes. It is valid for as long as its sink is.
class Meter {
 public:
  Meter() = default;
  Meter(Sink& sink, MeterId id) : sink_(&sink), id_(id) {}

  /// Adds work that was done since the last report.
  void add(const Owner& owner, const Work& work, LabelValues breakdown = {}) const {
    sink_->add(id_, owner, work, breakdown);
  }

  /// The same for a process or thread of the host.
  void add_for(const host::IdentityPtr& who, const Work& work) const {
    add(sink_->processes().owner(who), work);
  }

  /// Gives a gauge its value until the next poll; calls within one poll add up. An empty owner
  /// means the device's own figure, which is no sum, as processes can share memory.
  void set(const Owner& owner, const Work& value) const { add(owner, value); }

 private:
  Sink* sink_ = nullptr;
  MeterId id_{};
};

}  // namespace accelstat
