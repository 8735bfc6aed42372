#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/model/work.hpp"
#include "common/base/bytes.hpp"
#include "common/base/result.hpp"
#include "common/timeline/span.hpp"

namespace accelstat {

/// How a figure was obtained: from all the work, from a part of it, or by inference.
enum class Method : std::uint8_t { exact, sampled, estimated };

constexpr std::string_view name_of(Method method) {
  return std::array{"exact", "sampled", "estimated"}.at(static_cast<std::size_t>(method));
}

struct Measure {
  Quantity quantity;
  Method method;
};

/// Stands for some quantities of one engine that are reported together.
enum class Meter : std::uint32_t {};

/// A counter that only one collector has, published as accelstat_NAME_total{device, LABEL}.
/// Details are constants: the daemon keeps pointers to them.
struct Detail {
  std::string_view name;
  std::string_view label;
  std::string_view help;
};

/// Times that only one collector has, published as accelstat_NAME{device}. A constant, too.
struct Histogram {
  std::string_view name;
  std::span<const double> bounds;  ///< in seconds, rising
  std::string_view help;
};

/// Values that are not totals, published as accelstat_NAME{device, LABELS}. A constant, too.
struct Gauge {
  std::string_view name;
  std::span<const std::string_view> labels;
  std::string_view help;
};

struct Reading {
  std::vector<std::string> labels;  ///< in the order of its gauge's
  double value;
};

/// Application ranges of one tag that have ended. It borrows its text.
struct Ranges {
  std::string_view channel;
  std::string_view tag;
  std::uint64_t completed;
  std::uint64_t nanoseconds;
};

/// A collector's only way out.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Declares what is measured on an engine. The device's totals exist from the first call on.
  virtual Meter meter(std::string_view engine, std::span<const Measure> measures) = 0;
  /// Adds work that was done since the last report.
  virtual void add(Meter meter, const Owner& owner, const Work& work) = 0;
  /// The thread has ended or, with no thread given, the process and all its threads.
  virtual void end(const Owner& owner) = 0;
  virtual void add_ranges(const Owner& owner, const Ranges& ranges) = 0;

  /// Whether there is a timeline. If not, spans need not be made.
  [[nodiscard]] virtual bool wants_spans() const = 0;
  /// A part of the work that has been added, with its time.
  virtual void span(const Owner& owner, timeline::Span span) = 0;
  /// Their work has been added all the same.
  virtual void drop_spans(std::uint64_t count) = 0;

  /// Whether `accelstat record` is saving the raw input.
  [[nodiscard]] virtual bool wants_input() const = 0;
  /// Appends to one of the device's files in the recording.
  virtual void keep_input(const std::string& file, Bytes bytes) = 0;

  virtual void count(const Detail& detail, std::string_view label, std::uint64_t amount) = 0;
  virtual void observe(const Histogram& histogram, std::uint64_t nanoseconds) = 0;
  /// Replaces all of a gauge's readings.
  virtual void set(const Gauge& gauge, std::vector<Reading> readings) = 0;
  virtual void timer_frequency(double hertz) = 0;

  /// Work went uncounted. A count of 0 makes the series exist, so that its first rise is seen.
  virtual void loss(std::string_view reason, std::uint64_t count) = 0;
  /// One input was bad, and the collector goes on with the rest.
  virtual void error(const Error& error) = 0;
  /// The same for trouble that comes back at every poll: it is counted, and left to warn().
  virtual void count_errors(Reason reason, std::uint64_t count) = 0;
  /// Tells the operator, once for each text.
  virtual void warn(const std::string& text) = 0;
  /// This read succeeded for only a part of the device. The state shows it, but nothing is stopped.
  virtual void degraded(const Error& error) = 0;

  /// Call this often during long work, or it looks like a hang. False means: return soon.
  [[nodiscard]] virtual bool heartbeat() = 0;
};

/// Why a collector is stopped.
enum class Stop : std::uint8_t {
  failure,  ///< it will be started again, and should then report what it has missed
  exit,     ///< for good: leave the device as it was found
  request,  ///< an operator wants the counters free, whoever started them; count nothing meanwhile
};

/// One way of measuring one device. Only that device's thread calls it.
///
/// When a call fails, the daemon calls stop() and, after a back-off, start() on the same
/// object. What must not count twice is therefore remembered across stop().
class Collector {
 public:
  virtual ~Collector() = default;
  /// Takes the counters. Fails with Reason::busy while another program holds them.
  virtual Result<void> start() = 0;
  /// Reports the work done since the last read.
  virtual Result<void> read(Sink& sink) = 0;
  /// Clears the hardware's counters, taking them from whoever holds them, and counts on.
  virtual Result<void> restart(Sink& sink) = 0;
  /// Reports what work it still can, unless it has failed, and gives back all that start() took. It
  /// may be called at any time. Every handle is released even if it fails.
  virtual Result<void> stop(Sink& sink, Stop why) = 0;
};

/// Whose numbers a device's process and thread ids are.
enum class IdSpace : std::uint8_t {
  host,      ///< Linux pids on this machine
  device,    ///< the device's own
  recorded,  ///< from files; nothing tells when such an owner ends
};

constexpr std::string_view name_of(IdSpace space) {
  return std::array{"host", "device", "recorded"}.at(static_cast<std::size_t>(space));
}

struct DeviceInfo {
  /// The PCI address, else the kernel's or the user's name for the device.
  std::string id;
  std::string vendor{};
  std::string model{};
  std::string driver{};
  IdSpace id_space = IdSpace::host;
  bool simulated = false;
};

/// What discovery yields: one collector that can measure one device.
struct Offer {
  DeviceInfo device;
  std::string collector;
  /// Called on the device's thread, as `adapt` is.
  std::function<std::unique_ptr<Collector>()> make;
  /// Asks a collector from an earlier offer to go on under this one's options. If it cannot, it is
  /// replaced.
  std::function<bool(Collector&)> adapt;
};

/// Something that discovery found and that an operator should know. It is logged once.
struct Note {
  std::string text;
  bool is_warning = false;

  auto operator<=>(const Note&) const = default;
};

}  // namespace accelstat
