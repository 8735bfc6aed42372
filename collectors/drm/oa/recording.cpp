#include "collectors/drm/oa/recording.hpp"

#include "collectors/drm/oa/metrics.hpp"
#include "collectors/drm/oa/recording_format.hpp"
#include "common/base/text.hpp"

namespace accelstat::oa {
namespace {

std::string string_in(Bytes field) {
  std::string_view text{field.data(), field.size()};
  return valid_utf8(take_until(text, '\0'));
}

/// Counts the intervals of one recording.
class Tally {
 public:
  Tally(Metrics metrics, const Options& options, const Playback& playback, Sink& sink,
        const std::function<void(Run)>& take_run)
      : metrics_(std::move(metrics)),
        all_(metrics_.chip().platform.format()),
        of_run_(metrics_.chip().platform.format()),
        playback_(playback),
        sink_(sink),
        take_run_(take_run),
        period_(options.aggregation_period),
        time_(time_field(metrics_.chip().platform.format())),
        meter_(sink.meter({kEngine, metrics_.measures()})),
        decoder_(metrics_.chip().platform) {}

  Result<void> add(RecordType type, Bytes payload) {
    return decoder_.add(type, payload, [this](const Interval& interval) { take(interval); });
  }

  /// Before the bytes that the decoder was given are overwritten.
  void let_go() {
    all_.settle();
    of_run_.settle();
    decoder_.keep();
  }

  void finish() {
    end_run();
    if (has_counted_) metrics_.publish(sink_, all_.take());
    sink_.record(kTimerFrequency, {}, static_cast<double>(metrics_.chip().timer_hertz));
    for (const std::string& lack : metrics_.lacks()) sink_.health().warn(lack);
    if (!has_counted_ && !playback_.contexts.empty()) sink_.health().warn("no such context ran");
    report_losses(sink_, decoder_.take_losses(), bad_intervals_);
  }

 private:
  [[nodiscard]] double now() const {
    return static_cast<double>(ticks_) / static_cast<double>(metrics_.chip().timer_hertz);
  }

  void take(const Interval& interval) {
    const auto start = static_cast<std::uint32_t>(value_in(interval.before, time_));
    if (end_ && start != end_) {  // a buffer was lost
      end_run();
      ticks_ += start - *end_;
    }
    end_ = static_cast<std::uint32_t>(value_in(interval.after, time_));
    // A long interval still shows the least that was done in it, unless its own clock denies that.
    const bool is_doubtful = metrics_.may_hide_wrap(interval) || metrics_.outruns_time(interval);
    const bool is_garbage = is_doubtful && metrics_.outruns_clock(interval);
    if (is_garbage || metrics_.may_hide_wrap(interval)) ++bad_intervals_;

    std::optional<std::uint64_t> context;
    if (!interval.has_loss && interval.context) context = *interval.context;
    const bool is_wanted =
        playback_.contexts.empty() || (context && playback_.contexts.contains(*context));
    if (run_ && ((playback_.by_context && run_->process != context) ||
                 (period_ && now() - run_->start_seconds >= seconds_of(*period_)))) {
      end_run();
    }
    if (is_wanted && !is_garbage) count(interval, context);
    ticks_ += interval.ticks;
  }

  void count(const Interval& interval, const std::optional<std::uint64_t>& context) {
    has_counted_ = true;
    all_.add(interval.before, interval.after);
    if (playback_.by_context || period_) {
      if (!run_) run_ = Run{context, now()};
      if (run_->process != context) run_->process.reset();
      of_run_.add(interval.before, interval.after);
    }
    const Work work = metrics_.work_in(interval);
    if (context) {
      meter_.add({Task{*context}}, work);
    } else if (work != Work{}) {
      meter_.add({}, work);
    }
  }

  void end_run() {
    if (!run_) return;
    for (const Reading& each : metrics_.evaluate(of_run_.take())) {
      run_->counters.emplace_back(each.counter, each.value);
    }
    take_run_(*std::exchange(run_, std::nullopt));
  }

  Metrics metrics_;
  Summer all_;
  Summer of_run_;
  const Playback& playback_;
  Sink& sink_;
  const std::function<void(Run)>& take_run_;
  std::optional<Duration> period_;
  bool has_counted_ = false;
  Field time_;
  Meter meter_;
  Decoder decoder_;

  std::optional<std::uint32_t> end_;  ///< the time of the last report
  std::uint64_t ticks_ = 0;
  std::uint64_t bad_intervals_ = 0;
  std::optional<Run> run_;
};

/// The records that describe the GPU, which come before its reports.
class Heading {
 public:
  Result<void> add(RecordType type, Bytes payload) {
    const bool is_first = !std::exchange(has_begun_, true);
    if (is_first && type != RecordType::version) {
      is_of_xe_ = type == kXeVersion;
      if (!is_of_xe_)
        return fail(Reason::corrupt, "is not the version with which i915-perf-recorder begins");
    }
    const auto is = [&](RecordType known) {
      return type == (is_of_xe_ ? xe_type_of(known) : known);
    };
    if (is(RecordType::version) &&
        (payload.size() < 4 || load<std::uint32_t>(payload.data()) != 1)) {
      return fail(Reason::unsupported, "gives a version other than 1");
    }
    if (is(RecordType::device)) return read_device(payload);
    if (!is(RecordType::topology)) return {};
    return parse_i915_topology(payload).map([this](const Topology& parsed) { topology_ = parsed; });
  }

  Result<Metrics> metrics(const Options& options, Sink& sink) {
    if (!chip_) {
      return fail(Reason::corrupt, "no record describes the device before the first report");
    }
    if (topology_) add_topology(*chip_, *topology_);
    if (options.metric_file.empty()) return built_in_metrics();
    const auto set = load_chosen_set(options, set_name_);
    if (!set) return Failure{set.error()};
    if (!set->is_for(chip_->platform)) {
      return fail(Reason::unsupported, "this is {}, but {} is for {}", chip_->platform.name,
                  options.metric_file.native(), in_quotes(set->chipset));
    }
    if (lower_case(set->guid) != lower_case(set_guid_)) {
      sink.health().warn(
          fmt::format("recorded with the set {} {}; the counters of {} {} may mean nothing",
                      set_name_, set_guid_, set->name, set->guid));
    }
    return Metrics{*set, *chip_, options.properties};
  }

 private:
  [[nodiscard]] Result<Metrics> built_in_metrics() const {
    if (chip_->platform.generation == Generation::xe2 && set_name_ != Options::kUsualSet) {
      return fail(Reason::unsupported,
                  "on {}, each set has its counters elsewhere; give the file of {} with "
                  "--collector.oa.metric-file",
                  chip_->platform.name, in_quotes(set_name_));
    }
    return Metrics{
        built_in_set(chip_->platform, set_guid_ == kBuiltInGuid ? "" : set_name_), *chip_, {}};
  }

  Result<void> read_device(Bytes payload) {
    if (chip_) return fail(Reason::corrupt, "describes a second device; were two files joined?");
    if (payload.size() < sizeof(DeviceRecord)) return fail(Reason::corrupt, "is too short");
    const auto device = load<DeviceRecord>(payload.data());
    auto chip = make_chip(device.pci_id, device.revision, device.timer_hertz);
    if (!chip) return Failure{chip.error()};
    const Format format = chip->platform.format();
    if (device.format == 0 ||
        device.format != (is_of_xe_ ? xe_number_of(format) : i915_number_of(format))) {
      return fail(Reason::unsupported, "reports of format {} are not read on {}", device.format,
                  chip->platform.name);
    }
    // 0 stands for one that was not known.
    if (device.least_hertz != 0) chip->properties["GpuMinFrequency"] = device.least_hertz;
    if (device.most_hertz != 0) chip->properties["GpuMaxFrequency"] = device.most_hertz;
    chip_ = *std::move(chip);
    set_name_ = string_in(device.set_name);
    set_guid_ = string_in(device.set_guid);
    return {};
  }

  bool has_begun_ = false;
  bool is_of_xe_ = false;
  std::optional<Chip> chip_;
  std::optional<Topology> topology_;
  std::string set_name_;
  std::string set_guid_;
};

}  // namespace

bool is_recording(Bytes start) {
  if (start.size() < RecordSplitter::kHeaderSize) return false;
  const auto type = load<RecordType>(start.data());
  return (type == RecordType::version || type == kXeVersion) &&
         load<std::uint32_t>(&start[4]) == 16U << 16;
}

Result<void> replay(const File& file, const Options& options, const Playback& playback, Sink& sink,
                    const std::function<void(Run)>& take_run, const File::Progress& progress) {
  Heading heading;
  std::optional<Tally> tally;
  std::optional<Error> unfit;
  const auto take = [&](RecordType type, Bytes payload) -> Result<void> {
    if (type != RecordType::sample && type != RecordType::reports_lost &&
        type != RecordType::buffer_lost) {
      return heading.add(type, payload);
    }
    if (!tally) {
      auto metrics = heading.metrics(options, sink);
      // The fault may be the metric file's, so no record's place goes in front of it.
      if (!metrics) return Failure{unfit.emplace(metrics.error())};
      tally.emplace(*std::move(metrics), options, playback, sink, take_run);
    }
    return tally->add(type, payload);
  };

  RecordSplitter splitter;
  Result<void> decoded;
  auto read = file.read_pieces(file.stamp().size, progress, [&](Bytes piece) {
    decoded = splitter.feed(piece, take);
    if (tally) tally->let_go();
    return decoded.has_value();
  });
  if (tally) tally->finish();
  if (!read) return read;
  if (unfit) decoded = Failure{*unfit};
  if (decoded) decoded = splitter.finish();
  if (decoded && !tally) decoded = fail(Reason::corrupt, "holds no report");
  if (!decoded) return fail_at(file.path().native(), decoded.error());
  return {};
}

}  // namespace accelstat::oa
