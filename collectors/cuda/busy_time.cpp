#include "collectors/cuda/busy_time.hpp"

#include <algorithm>
#include <cmath>

#include "base/counts.hpp"

namespace accelstat::cuda {
namespace {

/// The longest time between two of the driver's samples, in microseconds.
constexpr std::uint64_t kLongestPeriod = 1'000'000;

struct Mean {
  double sum = 0;
  double count = 0;

  [[nodiscard]] double value() const { return sum / count; }
};

}  // namespace

BusyTime::Shares BusyTime::take(std::span<const nvml::Sample> samples, std::uint64_t date,
                                Time now) {
  Shares shares;
  std::map<std::uint64_t, Mean> percents;
  std::uint64_t newest = since_;
  for (const nvml::Sample& sample : samples) {
    if (sample.percent > 100 || sample.microseconds > date + kLongestPeriod) {
      ++shares.implausible;
    } else if (sample.microseconds > since_) {
      newest = std::max(newest, sample.microseconds);
      percents[sample.pid].sum += sample.percent;
      ++percents[sample.pid].count;
    }
  }
  // No sample may only mean that the next is not due yet.
  if (percents.empty()) newest = std::max(since_, growth(kLongestPeriod, date));
  newest = std::min(newest, date);

  const Time newest_time = now - std::chrono::microseconds{date - newest};
  const double seconds = std::clamp(seconds_of(newest_time - since_time_), 0.0,
                                    static_cast<double>(growth(since_, newest)) / 1e6);
  since_ = newest;
  since_time_ = newest_time;

  double whole = 0;
  for (const auto& [pid, percent] : percents) whole += percent.value();
  for (const auto& [pid, percent] : percents) {
    // Under MPS, each of several may be busy all the time.
    const double part = percent.value() / std::max(whole, 100.0);
    if (part > 0)
      shares.nanoseconds[pid] = static_cast<std::uint64_t>(std::llround(seconds * part * 1e9));
  }
  return shares;
}

}  // namespace accelstat::cuda
