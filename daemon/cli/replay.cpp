#include <list>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/polls_file.hpp"
#include "daemon/cli/recordings.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/devices/timeline.hpp"

namespace accelstat::cli {
namespace {

/// Runs recordings through the daemon's own decoders and ledger.
class Replay final : private Replayer {
 public:
  Replay(const ReplayCommand& command, const Settings& settings, std::uint64_t total_bytes,
         timeline::Writer* timeline)
      : command_(command), settings_(settings), progress_(total_bytes), timeline_(timeline) {}

  void play(const Recording& recording) {
    const std::uint64_t bytes_before = done_bytes_;
    if (recording.described) described_[recording.device] = *recording.described;
    if (recording.files.empty()) {
      for (const Error& error : recording.errors) report(error);
    } else if (recording.format == &kPollsFormat) {
      polls_.push_back(&recording);
      return;
    } else if (const auto played = recording.format->play(recording, *this); !played) {
      const bool is_unrelated = recording.was_searched_for && recording.format->may_be_unrelated &&
                                played.error().reason == Reason::absent;
      if (is_unrelated) {
        passed_over_ = played.error();
      } else {
        report(played.error());
      }
    }
    done_bytes_ = bytes_before + recording.bytes;
    progress_.clear();
  }

  Results finish() {
    if (devices_.empty() && polls_.empty() && passed_over_) report(*passed_over_);
    for (RecordedDevice& each : devices_) {
      auto snapshot = std::make_shared<DeviceSnapshot>(each.device.snapshot());
      if (const auto known = described_.find(each.info.id); known != described_.end()) {
        snapshot->info.model = known->second.model;
        snapshot->info.driver = known->second.driver;
        snapshot->info.simulated = known->second.simulated;
      }
      results_.devices.push_back({std::move(snapshot)});
    }
    for (const Recording* recording : polls_) add_polls(*recording);
    if (timeline_ != nullptr) finish_timeline();
    return std::move(results_);
  }

  [[nodiscard]] Exit status() const { return status_; }

 private:
  struct RecordedDevice final : Supervisor, Timeline {
    RecordedDevice(Replay& whole, DeviceInfo described, std::uint64_t place)
        : replay(whole), info(std::move(described)), number(place) {
      device.assign(
          {.offers = {}, .poll_interval = {}, .series = kKeepEverything, .is_for_command = true});
    }

    Timeline* timeline() override { return replay.timeline_ != nullptr ? this : nullptr; }
    void add(const Owner& owner, timeline::Span span) override {
      replay.timeline_->add(event_of(info, number, owner, std::move(span)));
    }
    void drop(std::uint64_t count) override { replay.untimed_ += count; }

    void on_skipped_input(const Target& /*target*/, const Error& error) override {
      replay.report(error);
    }
    void on_warning(const Target& target, const std::string& text) override {
      replay.progress_.clear();
      warn(fmt::format("{}: {}", target.device, text));
    }

    Replay& replay;
    DeviceInfo info;
    std::uint64_t number;
    Device device{info, *this};
  };

  Sink& sink(const DeviceInfo& info, std::string_view collector) override {
    RecordedDevice*& found = by_id_[info.id];
    if (found == nullptr) found = &devices_.emplace_back(*this, info, devices_.size());
    return found->device.sink_of(std::string{collector});
  }

  void add_run(const std::string& device, Run run) override {
    results_.runs[device].push_back(std::move(run));
  }
  [[nodiscard]] const OptionValues& options() const override { return settings_.options; }
  [[nodiscard]] const OptionValues& flags() const override { return command_.flags; }

  void add_polls(const Recording& recording) {
    const auto played = recording.open().and_then([&](const File& file) {
      return play_polls(file, settings_.sources, settings_.options, progress(), results_);
    });
    progress_.clear();
    if (!played) report(played.error());
  }

  void finish_timeline() {
    timeline_->close();
    // A replay that has failed leaves an older file alone, unless it has events for it.
    if (timeline_->tally() == timeline::Tally{} && status_ == Exit::done) timeline_->open();
    const std::string& path = command_.timeline.native();
    if (!timeline_->trouble().empty()) {
      report({Reason::failed, fmt::format("--timeline: {}", timeline_->trouble())});
    } else if (const std::uint64_t dropped = timeline_->tally().dropped; dropped > 0) {
      report({Reason::failed,
              fmt::format("{}: {} events could not be written; is the disk full?", path, dropped)});
    }
    if (untimed_ > 0) {
      warn(
          fmt::format("{} lacks {} dispatches, whose times no kernel trace gives", path, untimed_));
    }
  }

  File::Progress progress() override {
    return [this](std::size_t bytes) {
      progress_.update(done_bytes_ += bytes);
      return true;
    };
  }

  void report(const Error& error) {
    progress_.clear();
    status_ = report_error(error, Exit::failed);
  }

  const ReplayCommand& command_;
  const Settings& settings_;
  Progress progress_;
  timeline::Writer* timeline_;  ///< null for none
  std::uint64_t untimed_ = 0;
  std::optional<Error> passed_over_;
  /// They are played last, so that the other files' devices keep their names.
  std::vector<const Recording*> polls_;
  std::uint64_t done_bytes_ = 0;
  std::list<RecordedDevice> devices_;  ///< in the order of the output
  std::map<std::string, RecordedDevice*> by_id_;
  std::map<std::string, DeviceInfo> described_;
  Results results_;
  Exit status_ = Exit::done;
};

}  // namespace

Exit run(const ReplayCommand& command, const Settings& settings) {
  const std::vector<Recording> recordings = find_recordings(settings.sources, command.paths);
  std::uint64_t bytes = 0;
  for (const Recording& recording : recordings) bytes += recording.bytes;

  timeline::Writer timeline{{.path = command.timeline, .file_bytes = UINT64_MAX, .files = 1}};
  if (!command.timeline.empty() && !timeline.may_replace()) {
    return report_error({Reason::failed, fmt::format("--timeline: {}", timeline.trouble())},
                        Exit::failed);
  }
  Replay replay{command, settings, bytes, command.timeline.empty() ? nullptr : &timeline};
  for (const Recording& recording : recordings) replay.play(recording);
  const Exit printed = print(render(replay.finish(), command.format));
  return std::max(printed, replay.status());
}

}  // namespace accelstat::cli
