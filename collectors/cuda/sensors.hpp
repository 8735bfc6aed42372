#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "collectors/cuda/reading.hpp"
#include "collectors/sink.hpp"

namespace accelstat::cuda {

/// The energy and vitals of one GPU.
class Sensors {
 public:
  /// Says in `request` what is due.
  void ask(Sink& sink, nvml::Request& request) const;
  void take(Sink& sink, const nvml::Reading& reading);
  /// For a GPU that sleeps or is given back: its gauges go, and its energy begins anew.
  void interrupt(Sink& sink);

 private:
  Result<void> take_energy(Sink& sink, const nvml::Power& power);
  void take_vitals(Sink& sink, const nvml::Vitals& read);
  void take_throttling(Sink& sink, const nvml::Vitals& read);

  EnergyReader energy_;
  /// The counter and the power can disagree widely, so the first choice stands.
  std::optional<bool> has_counter_;
  std::optional<Time> vitals_read_at_;
  std::array<RisingCounter, 2> throttled_;
  RisingCounter corrected_;
  RisingCounter uncorrected_;
  std::map<std::string, Error> lacking_;  ///< of the last vitals, by the figures' name
};

}  // namespace accelstat::cuda
