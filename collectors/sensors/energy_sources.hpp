#pragma once

#include <optional>

#include "collectors/energy.hpp"
#include "collectors/sensors/gpu_metrics.hpp"
#include "collectors/sensors/hwmon.hpp"

namespace accelstat::sensors {

/// Intel's counter of the card once that has been seen to rise, and until then the package's.
class IntelEnergy {
 public:
  Result<void> read(Sink& sink, const Hwmon& hwmon);
  void interrupt() { reader_.interrupt(); }

 private:
  Result<void> look_at_card(const Hwmon& hwmon);

  EnergyReader reader_;
  std::int64_t first_of_card_ = 0;
  bool uses_card_ = false;
};

/// AMD's counter if the GPU has one, and else its power. The two can disagree, so the first choice
/// stands.
class AmdEnergy {
 public:
  Result<void> read(Sink& sink, const Hwmon& hwmon, const Result<GpuMetrics>& metrics);
  void interrupt() { reader_.interrupt(); }

 private:
  EnergyReader reader_;
  std::optional<bool> has_counter_;
};

}  // namespace accelstat::sensors
