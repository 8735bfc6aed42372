#include "collectors/sensors/energy_sources.hpp"

#include <algorithm>

#include "collectors/sink.hpp"

namespace accelstat::sensors {
namespace {

/// Intel's register has 32 bits, and the driver notices a wrap only if it is read in between. At
/// 600 W that takes seven minutes.
constexpr Duration kLongestIntelGap = std::chrono::minutes{5};

std::uint64_t at_least_0(std::int64_t value) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0));
}

}  // namespace

Result<void> IntelEnergy::read(Sink& sink, const Hwmon& hwmon) {
  if (hwmon.card_energy.empty() && hwmon.package_energy.empty())
    return fail(Reason::unsupported, "this GPU has no energy counter");
  if (auto looked = look_at_card(hwmon); !looked) return looked;
  if (reader_.read_at() < sink.now() - kLongestIntelGap) reader_.interrupt();
  return read_value(uses_card_ ? hwmon.card_energy : hwmon.package_energy)
      .map([&](std::int64_t total) { reader_.take_total(sink, at_least_0(total)); });
}

Result<void> IntelEnergy::look_at_card(const Hwmon& hwmon) {
  uses_card_ = uses_card_ || hwmon.package_energy.empty();
  if (uses_card_ || hwmon.card_energy.empty()) return {};
  return read_value(hwmon.card_energy).map([&](std::int64_t total) {
    if (first_of_card_ == 0) first_of_card_ = total;
    uses_card_ = total > first_of_card_;
    if (uses_card_) reader_.interrupt();
  });
}

Result<void> AmdEnergy::read(Sink& sink, const Hwmon& hwmon, const Result<GpuMetrics>& metrics) {
  if (hwmon.is_integrated || (metrics && metrics->is_integrated))
    return fail(Reason::unsupported, "an integrated GPU's power includes the CPU's");
  const bool is_settled = metrics || metrics.error().reason == Reason::absent ||
                          metrics.error().reason == Reason::unsupported;
  if (!has_counter_ && is_settled) has_counter_ = metrics && metrics->microjoules;
  if (has_counter_.value_or(true)) {
    return metrics.map([&](const GpuMetrics& figures) {
      reader_.take_total(sink, figures.microjoules.value_or(0));
    });
  }
  if (hwmon.power.empty()) return fail(Reason::unsupported, "this GPU has no sensor of its power");
  return read_value(hwmon.power).map([&](std::int64_t power) {
    reader_.take_power(sink, at_least_0(power));
  });
}

}  // namespace accelstat::sensors
