#include "collectors/cuda/busy_time.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/counts.hpp"

namespace accelstat::cuda {
namespace {

using namespace std::chrono_literals;
using nvml::Unit;

/// The longest time between two of the driver's samples, in microseconds.
constexpr std::uint64_t kLongestPeriod = 1'000'000;
/// The latest percentage misses some bursts and overstates others, and that evens out. So the
/// processes may run ahead of it by this many seconds.
constexpr double kMostAdvanced = 3;

struct Mean {
  void add(double value) {
    sum += value;
    ++count;
  }
  [[nodiscard]] double value() const { return sum / count; }

  double sum = 0;
  double count = 0;
};

/// Picks the percentages that belong to one poll, and counts those that cannot be true.
struct Filter {
  bool accepts(std::uint64_t date, std::uint32_t percent) {
    const bool is_possible = percent <= 100 && date <= now + kLongestPeriod;
    implausible += is_possible ? 0 : 1;
    return is_possible && date > since;
  }

  std::uint64_t since;
  std::uint64_t now;
  std::uint64_t implausible = 0;
};

/// The share of the time in which the unit was busy, if the driver says.
std::optional<double> busy_share(const nvml::Usage& usage, Unit unit, Filter& filter) {
  if (!usage.samples.at(unit)) return std::nullopt;
  Mean mean;
  for (const nvml::DeviceSample& sample : *usage.samples.at(unit)) {
    if (filter.accepts(sample.date, sample.percent)) mean.add(sample.percent / 100.0);
  }
  return mean.count > 0 ? std::optional{mean.value()} : std::nullopt;
}

using Claims = std::map<std::uint64_t, double>;  ///< seconds, by pid

Claims claims_on(const nvml::Usage& usage, Unit unit, double seconds, Filter& filter) {
  if (!usage.processes) return {};
  std::map<std::uint64_t, Mean> means;
  for (const nvml::ProcessSample& sample : *usage.processes) {
    const std::uint32_t percent = std::array{sample.sm, sample.encoder, sample.decoder}.at(unit);
    if (percent > 0 && filter.accepts(sample.date, percent)) means[sample.pid].add(percent / 100.0);
  }
  Claims claims;
  for (const auto& [pid, mean] : means) claims[pid] = mean.value() * seconds;
  return claims;
}

double sum_of(const Claims& claims) {
  double sum = 0;
  for (const auto& [pid, seconds] : claims) sum += seconds;
  return sum;
}

std::uint64_t in_nanoseconds(double seconds) {
  return static_cast<std::uint64_t>(std::llround(std::max(seconds, 0.0) * 1e9));
}

/// Shares `explained` seconds in proportion to the claims.
BusyTime::Shares shares_of(const Claims& claims, double explained, double unexplained) {
  BusyTime::Shares shares{.by_pid = {}, .unexplained = in_nanoseconds(unexplained)};
  const double claimed = sum_of(claims);
  for (const auto& [pid, seconds] : claims) {
    if (explained > 0) shares.by_pid[pid] = in_nanoseconds(explained * seconds / claimed);
  }
  return shares;
}

/// A process's percentage is a whole number, so each may lack up to 1% of the time.
BusyTime::Shares share_exactly(const Claims& claims, double busy, double seconds) {
  const double rest = busy - sum_of(claims);
  const bool is_rounding = rest < 0.00999 * seconds * static_cast<double>(claims.size());
  return is_rounding ? shares_of(claims, busy, 0) : shares_of(claims, busy - rest, rest);
}

}  // namespace

Moment Moment::now() {
  return {static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() / 1us),
          Clock::now()};
}

Moment Moment::before(Duration span) const {
  return {growth(static_cast<std::uint64_t>(span / 1us), date), time - span};
}

void BusyTime::skip_to(Moment moment) {
  if (moment.time > since_.time) *this = BusyTime{moment};
}

std::uint64_t BusyTime::end_of(const nvml::Usage& usage, Moment now) const {
  if (!usage.samples[nvml::kSm]) {
    // A shorter time might hold no sample. Polls that are a second apart should all count.
    return now.time - since_.time >= 900ms ? now.date : std::min(since_.date, now.date);
  }
  std::uint64_t end = std::max(since_.date, growth(kLongestPeriod, now.date));
  for (const nvml::DeviceSample& sample : *usage.samples[nvml::kSm]) {
    if (sample.date <= now.date + kLongestPeriod) end = std::max(end, sample.date);
  }
  return std::min(end, now.date);
}

double BusyTime::advance(std::uint64_t end, Moment now) {
  const Moment until = now.before(std::chrono::microseconds{now.date - end});
  const Moment since = std::exchange(since_, until);
  // The two differ only if the date was set meanwhile.
  return std::clamp(seconds_of(until.time - since.time), 0.0,
                    static_cast<double>(growth(since.date, until.date)) / 1e6);
}

BusyTime::Poll BusyTime::take(const nvml::Usage& usage, Moment now) {
  Filter filter{since_.date, now.date};
  const double since_poll = seconds_of(now.time - std::exchange(polled_at_, now.time));
  if (usage.latest_percent && filter.accepts(now.date, *usage.latest_percent)) {
    polled_seconds_ += since_poll * *usage.latest_percent / 100;
  }
  const std::uint64_t end = end_of(usage, now);
  if (end == since_.date) return {std::nullopt, filter.implausible};
  const double seconds = advance(end, now);

  std::array<Shares, nvml::kUnits.size()> units;
  for (const Unit unit : nvml::kUnits) {
    const Claims claims = claims_on(usage, unit, seconds, filter);
    const double claimed = std::min(sum_of(claims), seconds);
    if (const auto share = busy_share(usage, unit, filter)) {
      units.at(unit) = share_exactly(claims, *share * seconds, seconds);
    } else if (unit == nvml::kSm && usage.latest_percent) {
      const double busy = std::exchange(polled_seconds_, 0) - advanced_seconds_;
      const double explained = std::min(claimed, busy + kMostAdvanced);
      advanced_seconds_ = std::max(explained - busy, 0.0);
      units.at(unit) = shares_of(claims, explained, busy - explained);
    } else {
      units.at(unit) = shares_of(claims, claimed, 0);
    }
  }
  return {units, filter.implausible};
}

}  // namespace accelstat::cuda
