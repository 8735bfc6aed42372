#include "collectors/drm/fdinfo/timer_rate.hpp"

#include <algorithm>
#include <cmath>

namespace accelstat::fdinfo {
namespace {

/// The rate that xe's timer can have within 1.5% of `kilohertz`: a crystal's, divided by a power of
/// two (xe_gt_clock.c).
std::optional<std::uint32_t> crystal_rate_near(double kilohertz) {
  for (const std::uint32_t crystal : {19200U, 24000U, 25000U, 38400U}) {
    for (const std::uint32_t divisor : {1U, 2U, 4U, 8U}) {
      if (std::abs((kilohertz * divisor / crystal) - 1) < 0.015) return crystal / divisor;
    }
  }
  return std::nullopt;
}

}  // namespace

void TimerRate::observe(std::uint64_t ticks, Time before, Time after) {
  if (is_certain_) return;
  const Observation latest{ticks, before, after};
  if (!first_ || ticks < first_->ticks) first_ = latest;
  const Duration doubt = (first_->after - first_->before) + (after - before);
  const Duration between = before - first_->after;
  if (ticks == first_->ticks ||
      between < std::max<Duration>(doubt * 100, std::chrono::milliseconds{100})) {
    if ((after - before) * 4 < first_->after - first_->before) first_ = latest;  // a sharper start
    return;
  }

  const double measured =
      static_cast<double>(ticks - first_->ticks) / seconds_of(between + (doubt / 2)) / 1000;
  first_ = latest;
  if (measured < 1000 || measured > 1e6) return;
  const auto crystal = crystal_rate_near(measured);
  is_certain_ = crystal == kilohertz_;
  kilohertz_ = crystal.value_or(static_cast<std::uint32_t>(std::lround(measured)));
}

}  // namespace accelstat::fdinfo
