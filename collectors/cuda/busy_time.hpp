#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "collectors/cuda/usage.hpp"
#include "common/base/clock.hpp"

namespace accelstat::cuda {

/// One moment on two clocks: the date, by which NVML goes, and one that is never set.
struct Moment {
  std::uint64_t date;  ///< in microseconds since 1970
  Time time;

  /// `now` is the present time.
  static Moment at(Time now);
  [[nodiscard]] Moment before(Duration span) const;
};

/// Turns NVML's percentages into time.
///
/// The driver samples each unit several times a second, and keeps the samples of about 12 s. Those
/// since the last poll give the unit's busy time. A process's percentage is a mean over the same
/// samples, and gives its part of that time.
class BusyTime {
 public:
  static constexpr Duration kDriversMemory = std::chrono::seconds{12};
  static constexpr std::uint64_t kLongestPeriod = 1'000'000;

  /// In nanoseconds.
  struct Shares {
    std::map<std::uint64_t, std::uint64_t> by_pid;
    std::uint64_t unexplained = 0;

    bool operator==(const Shares&) const = default;
  };

  struct Poll {
    /// By unit; absent until the driver has taken another sample.
    std::optional<std::array<Shares, nvml::kUnits.size()>> units;
    std::uint64_t implausible = 0;  ///< percentages
  };

  explicit BusyTime(Moment now) : since_(now), polled_at_(now.time) {}

  /// What to ask NVML for.
  [[nodiscard]] std::uint64_t since() const { return since_.date; }
  Poll take(const nvml::Usage& usage, Moment now);
  /// Nothing before that moment is to count.
  void skip_to(Moment moment);

 private:
  /// The date up to which `usage` can be counted.
  [[nodiscard]] std::uint64_t end_of(const nvml::Usage& usage, Moment now) const;
  /// Returns the seconds from the last end to this one.
  double advance(std::uint64_t end, Moment now);
  void follow_samples(const nvml::Usage& usage);

  Moment since_;
  Time polled_at_;
  std::uint64_t sampled_at_ = 0;           ///< the date of the latest sample
  std::uint64_t period_ = kLongestPeriod;  ///< the shortest gap between two samples so far
  // For a driver that gives only its latest percentage.
  double polled_seconds_ = 0;    ///< busy, since `since_`
  double advanced_seconds_ = 0;  ///< given to processes ahead of the device's own figure
};

}  // namespace accelstat::cuda
