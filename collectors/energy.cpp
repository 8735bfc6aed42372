#include "collectors/energy.hpp"

#include <algorithm>
#include <cmath>

#include "collectors/model/losses.hpp"
#include "collectors/sink.hpp"

namespace accelstat {
namespace {

/// No GPU draws as much.
constexpr double kMostMicrowatts = 10'000e6;
/// One reading of power says nothing of a longer time.
constexpr double kLongestPowerGap = 60;

std::uint64_t whole_microjoules(double value) {
  return static_cast<std::uint64_t>(std::round(value));
}

}  // namespace

std::pair<double, double> EnergyReader::advance(Sink& sink) {
  const Time now = sink.now();
  const Duration gap = now - read_at_.value_or(now);
  const Duration recent = gap > sink.poll_interval() * 2 ? sink.poll_interval() : gap;
  read_at_ = now;
  return {seconds_of(recent), seconds_of(gap - recent)};
}

void EnergyReader::take_total(Sink& sink, std::uint64_t microjoules) {
  // Battlemage gives 0 for a read that has failed.
  if (microjoules == 0 || sink.energy() == nullptr) return;
  const auto [recent, earlier] = advance(sink);
  const auto rise =
      total_.take(microjoules, whole_microjoules(kMostMicrowatts * (recent + earlier + 1)),
                  whole_microjoules(kMostMicrowatts / 10));
  sink.health().loss(kImplausibleLoss, rise ? 0 : 1);
  const std::uint64_t all = rise.value_or(0);
  const std::uint64_t before =
      earlier > 0 ? whole_microjoules(static_cast<double>(all) * earlier / (recent + earlier)) : 0;
  sink.energy()->add({all - before, before, true});
}

void EnergyReader::take_power(Sink& sink, std::uint64_t microwatts) {
  const bool is_possible = static_cast<double>(microwatts) <= kMostMicrowatts;
  sink.health().loss(kImplausibleLoss, is_possible ? 0 : 1);
  if (!is_possible || sink.energy() == nullptr) return;
  const auto [recent, earlier] = advance(sink);
  // A gap is a rest, so the lower reading is the nearer one.
  const auto least =
      static_cast<double>(std::min(microwatts, std::exchange(microwatts_, microwatts)));
  sink.energy()->add({whole_microjoules(static_cast<double>(microwatts) * recent),
                      whole_microjoules(least * std::min(earlier, kLongestPowerGap)), false});
}

}  // namespace accelstat
