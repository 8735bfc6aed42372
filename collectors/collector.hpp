#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include "collectors/host/host.hpp"
#include "collectors/model/device_info.hpp"
#include "collectors/sink.hpp"
#include "common/base/options.hpp"
#include "common/base/result.hpp"

namespace accelstat {

/// Why a collector is stopped.
enum class Stop : std::uint8_t {
  failure,  ///< it will be started again, and should then report what it has missed
  exit,     ///< for good: leave the device as it was found
  request,  ///< an operator wants the counters free, whoever started them; count nothing meanwhile
};

/// One way of measuring one device. Only that device's thread calls it, always with the same sink.
///
/// When a call fails, the daemon calls stop() and, after a back-off, start() on the same
/// object. What must not count twice is therefore remembered across stop().
class Collector {
 public:
  virtual ~Collector() = default;

  /// Takes the counters. Fails with Reason::busy while another program holds them.
  virtual Result<void> start(Sink& /*sink*/) { return {}; }
  /// Reports the work done since the last read.
  virtual Result<void> read(Sink& sink) = 0;
  /// Clears the hardware's counters, taking them from whoever holds them, and counts on.
  virtual Result<void> restart(Sink& /*sink*/) { return {}; }
  /// Reports what work it still can, unless it has failed, and gives back all that start() took. It
  /// may be called at any time. Every handle is released even if it fails.
  virtual Result<void> stop(Sink& /*sink*/, Stop /*why*/) { return {}; }
  /// Takes on the settings of a reload. If it cannot, it returns false and is replaced.
  virtual bool configure(const OptionValues& /*values*/) { return true; }
};

/// In each poll, those that derive come after all that measure, and can use what those found.
/// Within a stage, collectors are polled in the order of their offers.
enum class Stage : std::uint8_t { measure, derive };

/// What discovery yields: one collector that can measure one device.
struct Offer {
  DeviceInfo device;
  std::string collector;
  /// Called on the device's thread.
  std::function<std::unique_ptr<Collector>()> make;
  /// A running collector is replaced when this changes.
  std::string key{};
  Stage stage = Stage::measure;
  /// Where its processes are looked up; null if they are not the host's.
  std::shared_ptr<host::Proc> proc{};
  /// For `record`, which runs with no daemon.
  bool needs_probes = false;
  Duration longest_interval = Duration::max();
  /// The device's names beside its id. They replace those of earlier offers.
  Aliases aliases{};
  /// It is offered only beside the device's own collectors.
  bool is_add_on = false;
  /// Without one it has no state series: it never fails, and only lacks figures.
  bool has_state = true;
  /// It asks its machine only through host::taped(), so `record` saves the answers.
  bool is_polled = false;
  /// No other program can use it meanwhile.
  bool is_exclusive = false;
};

}  // namespace accelstat
