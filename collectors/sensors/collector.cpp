#include "collectors/sensors/collector.hpp"

#include <algorithm>

#include "collectors/sensors/energy_sources.hpp"
#include "collectors/vitals.hpp"
#include "common/base/text.hpp"

namespace accelstat::sensors {
namespace {

using namespace std::chrono_literals;

/// A read starts the driver's idle timer anew, which is 5 s on amdgpu and 1 s on xe.
constexpr Duration kIdleRest = 30s;
/// Power is a mean, which takes a moment to fall.
constexpr int kIdlePollsBeforeRest = 3;
/// Reading AMD's ECC counts queries the hardware.
constexpr Duration kBetweenEccReads = 1min;

class SensorCollector final : public Collector {
 public:
  explicit SensorCollector(Setup setup)
      : gpu_(std::move(setup.gpu)), hwmon_(std::move(setup.hwmon)) {}

  Result<void> read(Sink& sink) override {
    const Time now = sink.now();
    if (sink.has_worked()) rests_from_ = now + (sink.poll_interval() * kIdlePollsBeforeRest);
    if (gpu_.is_suspended()) {
      vitals::clear_gauges(sink);
    } else if (now < rests_from_ || now >= rests_until_ || !gpu_.may_suspend()) {
      rests_until_ = now + kIdleRest;
      read_awake(sink, now);
    }
    for (const auto& [figures, error] : lacking_) sink.health().missing(figures, error);
    // A failure counts once, but what the GPU lacks stays explained between two reads.
    std::erase_if(lacking_,
                  [](const auto& each) { return each.second.reason != Reason::unsupported; });
    return {};
  }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    vitals::clear_gauges(sink);
    interrupt();
    rests_until_ = next_gauges_ = {};
    return {};
  }

 private:
  void interrupt() {
    intel_energy_.interrupt();
    amd_energy_.interrupt();
    last_metrics_.reset();
  }

  void note(const std::string& figures, const Result<void>& outcome) {
    lacking_.erase(figures);
    if (!outcome) lacking_.emplace(figures, outcome.error());
  }

  void read_awake(Sink& sink, Time now) {
    const std::string slept = gpu_.time_suspended();
    if (std::exchange(time_suspended_, slept) != slept) interrupt();
    const Result<GpuMetrics> metrics = gpu_.is_intel() ? GpuMetrics{} : read_metrics();
    if (sink.energy() != nullptr) {
      note("energy", gpu_.is_intel() ? intel_energy_.read(sink, hwmon_)
                                     : amd_energy_.read(sink, hwmon_, metrics));
    }
    if (!sink.wants(Extra::vitals)) {
      vitals::clear_gauges(sink);
      return;
    }
    if (metrics) count_throttling(sink, *metrics, now);
    if (now >= next_gauges_) {
      next_gauges_ = now + (sink.poll_interval() * vitals::kPollsBetweenReads);
      note("temperature or clock", read_gauges(sink));
    }
    if (now >= next_ecc_ && !gpu_.is_intel()) {
      next_ecc_ = now + kBetweenEccReads;
      note("ECC errors", read_ecc(sink));
    }
  }

  [[nodiscard]] Result<GpuMetrics> read_metrics() const {
    const auto path = gpu_.folder / "gpu_metrics";
    return read_sensor(path).and_then([&](const std::string& bytes) {
      return parse_gpu_metrics(bytes).map_error(
          [&](const Error& error) { return fail_at(path.native(), error).value(); });
    });
  }

  Result<void> read_gauges(Sink& sink) const {
    vitals::clear_gauges(sink);
    Result<void> outcome;
    const auto set = [&](const Metric& gauge, LabelValues labels, const auto& file, double scale) {
      const auto value = read_value(file);
      if (value) sink.record(gauge, labels, static_cast<double>(*value) / scale);
      if (!value) outcome = Failure{value.error()};
    };
    for (const auto& [label, file] : hwmon_.temperatures)
      set(vitals::kTemperature, {label}, file, 1000);
    if (!hwmon_.clock.empty()) set(vitals::kClock, {}, hwmon_.clock, 1);
    return outcome;
  }

  /// Some firmware counts an idle GPU as throttled all the time.
  void count_throttling(Sink& sink, const GpuMetrics& metrics, Time now) {
    const auto [before, then] =
        std::exchange(last_metrics_, {{metrics, now}}).value_or(std::pair{metrics, now});
    if (!metrics.ticks || !before.ticks) return;
    const std::uint32_t ticks = *metrics.ticks - *before.ticks;
    const double seconds = seconds_of(now - then);
    // After a reset, or a rest, the counts say nothing of this poll.
    const bool is_counted = sink.has_worked() && ticks > 0 && ticks <= 10'000 * (seconds + 1) &&
                            now - then <= sink.poll_interval() * 2;
    for (const auto& [reason, count] : {std::pair{"power", &GpuMetrics::ticks_at_power_limit},
                                        {"thermal", &GpuMetrics::ticks_at_thermal_limit}}) {
      if (!(metrics.*count) || !(before.*count)) continue;
      const std::uint32_t throttled = std::min(*(metrics.*count) - *(before.*count), ticks);
      sink.record(vitals::kThrottled, {reason}, is_counted ? seconds * throttled / ticks : 0);
    }
  }

  /// Only GPUs with ECC have the file, and it may hold a sentence instead of the counts.
  Result<void> read_ecc(Sink& sink) {
    const auto text = read_sensor(gpu_.folder / "ras/umc_err_count");
    if (!text)
      return text.error().reason == Reason::absent ? Result<void>{} : Failure{text.error()};
    for (std::string_view rest = *text; !rest.empty();) {
      std::string_view line = take_until(rest, '\n');
      const std::string_view key = take_until(line, ':');
      const auto total = parse_decimal(trim(line));
      if (total && key == "ce") vitals::count_errors(sink, vitals::kCorrected, corrected_, *total);
      if (total && key == "ue")
        vitals::count_errors(sink, vitals::kUncorrected, uncorrected_, *total);
    }
    return {};
  }

  host::Gpu gpu_;
  Hwmon hwmon_;
  IntelEnergy intel_energy_;
  AmdEnergy amd_energy_;
  std::optional<std::pair<GpuMetrics, Time>> last_metrics_;
  RisingCounter corrected_;
  RisingCounter uncorrected_;
  std::map<std::string, Error> lacking_;  ///< by the figures' name
  std::string time_suspended_;
  Time rests_from_;
  Time rests_until_;
  Time next_gauges_;
  Time next_ecc_;
};

}  // namespace

Offer make_offer(const Setup& setup) {
  return {.device = setup.gpu.info(),
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<SensorCollector>(setup); },
          .key = fmt::format("{} {} {}", setup.gpu.key(), setup.hwmon.folder.native(),
                             setup.hwmon.temperatures.size()),
          .stage = Stage::derive,
          .is_add_on = true,
          .has_state = false,
          .is_polled = true};
}

}  // namespace accelstat::sensors
