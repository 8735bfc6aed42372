#pragma once

#include <cstdint>
#include <optional>

#include "collectors/model/rising_counter.hpp"
#include "common/base/clock.hpp"

namespace accelstat {

/// Takes a device's energy, which the device then shares by the usage of the same poll.
class Energy {
 public:
  /// In microjoules.
  struct Amount {
    std::uint64_t recent = 0;   ///< of this poll
    std::uint64_t earlier = 0;  ///< of a time before it, whose users are not known
    bool is_counted = false;    ///< by the device, and not integrated from its power
  };

  virtual ~Energy() = default;

  virtual void add(const Amount& amount) = 0;
};

class Sink;

/// Turns the readings of one energy counter, or of one power sensor, into energy.
class EnergyReader {
 public:
  void take_total(Sink& sink, std::uint64_t microjoules);
  void take_power(Sink& sink, std::uint64_t microwatts);
  /// The next reading is a baseline, as after a suspension.
  void interrupt() { *this = {}; }
  [[nodiscard]] std::optional<Time> read_at() const { return read_at_; }

 private:
  /// The seconds since the last reading: of this poll, and before it.
  std::pair<double, double> advance(Sink& sink);

  RisingCounter total_;
  std::uint64_t microwatts_ = 0;
  std::optional<Time> read_at_;
};

}  // namespace accelstat
