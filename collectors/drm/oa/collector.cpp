#include "collectors/drm/oa/collector.hpp"

#include "collectors/drm/oa/attribution.hpp"
#include "collectors/drm/oa/stream.hpp"
#include "collectors/source.hpp"
#include "common/base/text.hpp"

namespace accelstat::oa {
namespace {

using namespace std::chrono_literals;

/// The GPU's timer showed `ticks` at some time from `earliest` to `latest`.
struct TimerReading {
  std::uint32_t ticks;
  Time earliest;
  Time latest;
};

class OaCollector final : public Collector {
 public:
  explicit OaCollector(Setup setup) : setup_(std::move(setup)) {}

  bool configure(const OptionValues& values) override {
    if (values.get<Options>() != setup_.options) return false;
    return !stream_ ||
           sampling_exponent(metrics_->chip(), values.get<General>().poll_interval) == exponent_;
  }

  Result<void> start(Sink& sink) override {
    auto driver = setup_.gpu.check_present().and_then(
        [this] { return Driver::open(setup_.host, setup_.gpu); });
    if (!driver) return Failure{driver.error()};
    auto chip = (*driver)->describe();
    if (!chip) return Failure{chip.error()};
    // See get_default_sseu_config() in i915_perf.c. Asking for the whole GPU instead would force
    // that on media contexts too, which need the half.
    if (chip->platform.generation == Generation::gen11 && !setup_.options.may_halve) {
      static constexpr Remedy kAllowHalving{.chart_values =
                                                "config.collector.oa.allow-halving=true"};
      return fail(&kAllowHalving, Reason::unsupported,
                  "on {}, i915 switches off half of the GPU while oa runs; to accept that, set "
                  "--collector.oa.allow-halving",
                  chip->platform.name);
    }
    choose_set(*std::move(chip));
    exponent_ = sampling_exponent(metrics_->chip(), sink.poll_interval());
    auto stream = Stream::open(
        setup_.host, setup_.gpu, *std::move(driver), *metrics_, exponent_,
        {[this](const Interval& interval) { take(interval); }, [this] { period_->sums.settle(); }});
    if (!stream) return Failure{stream.error()};
    stream_ = *std::move(stream);
    setup_.history->keep_history(true);
    return stream_->enable();
  }

  Result<void> read(Sink& sink) override {
    for (const std::string& warning : warnings_) sink.health().warn(warning);
    return setup_.gpu.check_present().and_then([&] {
      auto collected = collect(sink, false);
      has_polls_busy_times_ = false;
      return collected;
    });
  }

  Result<void> restart(Sink& sink) override {
    return collect(sink, false).and_then([this] { return stream_->disable(); }).and_then([this] {
      return stream_->enable();
    });
  }

  Result<void> stop(Sink& sink, Stop why) override {
    if (!stream_) return {};
    if (why != Stop::failure && setup_.gpu.check_present()) {
      std::ignore = collect(sink, true);
      std::ignore = stream_->disable();
    } else {
      report(sink, true);
    }
    stream_.reset();
    has_polls_busy_times_ = false;
    setup_.history->keep_history(false);
    sink.clear(kCounter);
    return {};
  }

 private:
  /// An interval of this read, whose time is still that of the GPU.
  struct Unplaced {
    Slice slice;
    std::uint64_t end;  ///< as elapsed_ticks_
    std::uint64_t ticks;
  };

  struct Period {
    Summer sums;
    std::uint64_t ticks = 0;
  };

  void choose_set(Chip chip) {
    for (const auto& [name, file] : {std::pair{"GpuMinFrequency", "gt_RPn_freq_mhz"},
                                     std::pair{"GpuMaxFrequency", "gt_RP0_freq_mhz"}}) {
      const auto megahertz = parse_decimal(read_attribute(setup_.gpu.node("card") / file));
      if (megahertz) chip.properties[name] = *megahertz * 1'000'000;
    }
    const std::optional<MetricSet>& loaded = setup_.options.loaded;
    const Platform platform = chip.platform;
    warnings_.clear();
    if (loaded && loaded->is_for(platform)) {
      metrics_.emplace(*loaded, std::move(chip), setup_.options.properties);
    } else {
      metrics_.emplace(built_in_set(platform), std::move(chip), Properties{});
      // One machine may have two kinds of GPU.
      if (loaded) {
        warnings_.push_back(
            fmt::format("the metric file is for {}, so this {} GPU has the built-in set",
                        loaded->chipset, platform.name));
      }
    }
    for (const std::string& lack : metrics_->lacks()) warnings_.push_back(lack);
    time_ = time_field(platform.format());
    period_ = Period{Summer{platform.format()}};
  }

  [[nodiscard]] Duration duration_of(std::uint64_t ticks) const {
    return std::chrono::nanoseconds{
        static_cast<std::uint64_t>(Whole{ticks} * 1'000'000'000 / metrics_->chip().timer_hertz)};
  }

  void take(const Interval& interval) {
    const bool is_bad = metrics_->may_hide_wrap(interval) || metrics_->outruns_time(interval);
    if (is_bad || newest_ != static_cast<std::uint32_t>(value_in(interval.before, time_))) {
      // Time is reckoned back from the newest report, which cannot be done across a gap.
      for (const Unplaced& earlier : std::exchange(unplaced_, {})) {
        hand_over({earlier.slice.work, true});
      }
    }
    newest_ = static_cast<std::uint32_t>(value_in(interval.after, time_));
    if (is_bad) {
      ++bad_intervals_;
      return;
    }
    elapsed_ticks_ += interval.ticks;
    const Work work = metrics_->work_in(interval);
    if (work != Work{}) {
      unplaced_.push_back({{work, interval.has_loss}, elapsed_ticks_, interval.ticks});
    }

    period_->sums.add(interval.before, interval.after);
    period_->ticks += interval.ticks;
    if (seconds_of(setup_.options.aggregation_period.value_or(Options::kUsualAggregationPeriod)) *
            static_cast<double>(metrics_->chip().timer_hertz) <=
        static_cast<double>(period_->ticks)) {
      ended_period_ = period_->sums.take();
      period_->ticks = 0;
    }
  }

  void hand_over(const Slice& slice) {
    attribution_.add(slice);
    estimate_.add(slice.work);
  }

  Result<void> collect(Sink& sink, bool is_last) {
    const Time began = sink.now();
    // A restart and a read are in one poll.
    if (!has_polls_busy_times_) estimate_.add_busy(sink.processes().busy());
    has_polls_busy_times_ = true;
    if (sink.capture() != nullptr)
      stream_->copy_to(recording_ ? *recording_ : recording_.emplace(*metrics_));
    auto drained = stream_->drain(losses_);
    if (recording_ && newest_) {
      const TimerReading timer = read_timer(sink, began);
      recording_->correlate(timer.latest, timer.ticks);
      sink.capture()->append("stream.record", recording_->take());
    }
    place_in_time(sink, began);
    report(sink, is_last);
    return drained;
  }

  /// Reads the timer, and believes it if the newest report then is recent. Otherwise that report
  /// stands in for it: it is at most a period old, and the time that the driver takes to notice it.
  TimerReading read_timer(const Sink& sink, Time drain_began) {
    const Time before = sink.now();
    const auto ticks = stream_->driver().read_timer();
    const Time after = sink.now();
    if (ticks && duration_of(static_cast<std::uint32_t>(*ticks - *newest_)) < 1s) {
      return {static_cast<std::uint32_t>(*ticks), before, after};
    }
    return {*newest_, drain_began - duration_of(period_ticks(exponent_)) - 20ms, before};
  }

  void place_in_time(const Sink& sink, Time drain_began) {
    if (unplaced_.empty()) return;
    const TimerReading timer = read_timer(sink, drain_began);
    for (auto& [slice, end, ticks] : std::exchange(unplaced_, {})) {
      const Duration age = duration_of(elapsed_ticks_ - end) + duration_of(timer.ticks - *newest_);
      // Our clock is steered by up to 0.05%, and the GPU's is not.
      const Duration margin = 100us + (age / 1000);
      slice.time = {timer.earliest - age - duration_of(ticks) - margin,
                    timer.latest - age + margin};
      hand_over(slice);
    }
  }

  void report(Sink& sink, bool is_last) {
    sink.record(kTimerFrequency, {}, static_cast<double>(metrics_->chip().timer_hertz));
    report_losses(sink, std::exchange(losses_, {}), std::exchange(bad_intervals_, 0));
    if (ended_period_) metrics_->publish(sink, *ended_period_);
    ended_period_.reset();
    const std::vector<Measure> measures = metrics_->measures();
    if (measures.empty()) {
      setup_.history->keep_history(false);
      estimate_ = {};
      return;
    }
    attribution_.report(sink, sink.meter({kEngine, measures}), *setup_.history, is_last);
    estimate_.report(sink.meter({kEngine, Estimate::measures_for(measures)}), sink.now(), is_last);
  }

  Setup setup_;
  std::optional<Metrics> metrics_;
  std::vector<std::string> warnings_;
  Field time_;
  std::uint32_t exponent_ = 0;
  std::optional<RecordingWriter> recording_;
  std::unique_ptr<Stream> stream_;

  std::optional<std::uint32_t> newest_;  ///< the time of the last report
  std::uint64_t elapsed_ticks_ = 0;      ///< the same, not wrapped
  std::vector<Unplaced> unplaced_;
  Losses losses_;
  std::uint64_t bad_intervals_ = 0;
  std::optional<Period> period_;
  std::optional<Sums> ended_period_;
  Attribution attribution_;
  Estimate estimate_;
  bool has_polls_busy_times_ = false;
};

}  // namespace

Offer make_offer(DeviceInfo device, const Setup& setup) {
  return {.device = std::move(device),
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<OaCollector>(setup); },
          .key = setup.gpu.key(),
          .stage = Stage::derive,
          .is_exclusive = true};
}

}  // namespace accelstat::oa
