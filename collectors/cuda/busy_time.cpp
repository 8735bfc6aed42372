#include "collectors/cuda/busy_time.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "collectors/host/tape/taped.hpp"
#include "common/base/counts.hpp"

namespace accelstat::cuda {
namespace {

using namespace std::chrono_literals;
using nvml::Unit;

/// nvml.h's bounds on the time between two of the driver's samples, in microseconds.
constexpr std::uint64_t kShortestPeriod = 166'667;
constexpr std::uint64_t kLongestPeriod = BusyTime::kLongestPeriod;
/// The driver keeps this many samples.
constexpr std::size_t kFullBuffer = 72;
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

using Samples = std::vector<nvml::DeviceSample>;

/// Those that belong to this poll, oldest first.
Samples samples_of(const nvml::Usage& usage, Unit unit, Filter& filter) {
  Samples samples = usage.samples.at(unit).value_or(Samples{});
  std::erase_if(samples,
                [&](const auto& each) { return !filter.accepts(each.date, each.percent); });
  std::ranges::sort(samples, {}, &nvml::DeviceSample::date);
  return samples;
}

/// Each sample stands for the time since the one before. But some drivers take none while the GPU
/// is idle, so after a longer gap it stands for one period.
double busy_seconds(const Samples& samples, std::uint64_t since, std::uint64_t end,
                    std::uint64_t period) {
  double busy = 0;
  std::uint64_t last = since;
  for (const nvml::DeviceSample& sample : samples) {
    const std::uint64_t date = std::min(sample.date, end);
    const std::uint64_t gap = growth(std::exchange(last, date), date);
    busy += static_cast<double>(gap > period * 3 / 2 ? period : gap) * sample.percent / 1e8;
  }
  // Older samples have been overwritten, so these must stand for them too.
  const std::uint64_t kept = growth(samples.front().date, end) + period;
  if (samples.size() >= kFullBuffer && end > since + kept) {
    busy *= static_cast<double>(end - since) / static_cast<double>(kept);
  }
  return busy;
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

Moment Moment::at(Time now) {
  const auto date = [] {
    return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() / 1us);
  };
  return {host::taped("date", "in microseconds", date), now};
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

void BusyTime::follow_samples(const nvml::Usage& usage) {
  if (!usage.samples[nvml::kSm]) return;
  for (const nvml::DeviceSample& sample : *usage.samples[nvml::kSm]) {
    const std::uint64_t gap = growth(std::exchange(sampled_at_, sample.date), sample.date);
    if (gap > 0) period_ = std::clamp(gap, kShortestPeriod, period_);
    polled_seconds_ = 0;
  }
}

BusyTime::Poll BusyTime::take(const nvml::Usage& usage, Moment now) {
  Filter filter{since_.date, now.date};
  const double since_poll = seconds_of(now.time - std::exchange(polled_at_, now.time));
  follow_samples(usage);
  const bool is_polled = usage.latest_percent && now.date > sampled_at_ + kLongestPeriod;
  if (is_polled && filter.accepts(now.date, *usage.latest_percent)) {
    polled_seconds_ += since_poll * *usage.latest_percent / 100;
  }
  const std::uint64_t end = end_of(usage, now);
  if (end == since_.date) return {std::nullopt, filter.implausible};
  const double seconds = advance(end, now);

  std::array<Shares, nvml::kUnits.size()> units;
  for (const Unit unit : nvml::kUnits) {
    const Claims claims = claims_on(usage, unit, seconds, filter);
    const double claimed = std::min(sum_of(claims), seconds);
    if (const Samples samples = samples_of(usage, unit, filter); !samples.empty()) {
      const double busy = std::min(busy_seconds(samples, filter.since, end, period_), seconds);
      units.at(unit) = share_exactly(claims, busy, seconds);
    } else if (unit == nvml::kSm && is_polled) {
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
