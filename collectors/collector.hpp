#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "collectors/work.hpp"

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

  virtual void count(const Detail& detail, std::string_view label, std::uint64_t amount) = 0;
  virtual void timer_frequency(double hertz) = 0;

  /// Work went uncounted. A count of 0 makes the series exist, so that its first rise is seen.
  virtual void loss(std::string_view reason, std::uint64_t count) = 0;
  /// One input was bad, and the collector goes on with the rest.
  virtual void error(const Error& error) = 0;

  /// Call this often during long work, or it looks like a hang. False means: return soon.
  [[nodiscard]] virtual bool heartbeat() = 0;
};

/// One way of measuring one device. Only that device's thread calls it.
///
/// When start() or read() fails, the daemon calls stop() and, after a back-off, start() on the same
/// object. What must not count twice is therefore remembered across stop().
class Collector {
 public:
  virtual ~Collector() = default;
  /// Takes the counters. Fails with Reason::busy while another program holds them.
  virtual Result<void> start() = 0;
  /// Reports the work done since the last read.
  virtual Result<void> read(Sink& sink) = 0;
  /// Gives back all that start() took, even if it failed halfway.
  virtual void stop() noexcept = 0;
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
  /// The options that `make` uses, in any form. A collector is replaced when they change.
  std::string options;
  /// Called on the device's thread.
  std::function<std::unique_ptr<Collector>()> make;
};

}  // namespace accelstat
