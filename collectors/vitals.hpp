#pragma once

#include "collectors/model/losses.hpp"
#include "collectors/model/rising_counter.hpp"
#include "collectors/sink.hpp"

/// What tells whether a GPU is slow because it is throttled or sick.
namespace accelstat::vitals {

inline constexpr Metric kTemperature{"accelstat_device_temperature_celsius", Metric::Type::gauge,
                                     "device sensor",
                                     "The temperature at each of a GPU's sensors."};
inline constexpr Metric kClock{"accelstat_device_clock_hertz", Metric::Type::gauge, "device",
                               "The clock of the shader cores."};
inline constexpr Metric kThrottled{
    "accelstat_device_throttled_seconds_total", Metric::Type::counter, "device reason",
    "Time for which a GPU was slowed by its power limit or its thermal limit."};
inline constexpr Metric kFaults{.name = "accelstat_device_faults_total",
                                .type = Metric::Type::counter,
                                .labels = "device kind code",
                                .help = "ECC errors, and NVIDIA's Xid events by their code.",
                                .warms_up = true};

inline constexpr std::string_view kCorrected = "ecc_corrected";
inline constexpr std::string_view kUncorrected = "ecc_uncorrected";

/// They change slowly, and a read may ask the GPU's firmware.
inline constexpr int kPollsBetweenReads = 5;

inline void clear_gauges(Sink& sink) {
  sink.clear(kTemperature);
  sink.clear(kClock);
}

/// Counts the errors of one kind, from the driver's total of them.
inline void count_errors(Sink& sink, std::string_view kind, RisingCounter& counter,
                         std::uint64_t total) {
  const auto rise = counter.take(total, UINT32_MAX, 0);
  sink.health().loss(kImplausibleLoss, rise ? 0 : 1);
  sink.record(kFaults, {kind, ""}, static_cast<double>(rise.value_or(0)));
}

}  // namespace accelstat::vitals
