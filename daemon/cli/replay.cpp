#include "daemon/cli/replay.hpp"

#include <list>

#include "collectors/amd/sqtt/discover.hpp"
#include "collectors/amd/sqtt/file_reporter.hpp"
#include "collectors/amd/sqtt/library_run.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "collectors/dpa/tape_player.hpp"
#include "collectors/drm/jobs/events.hpp"
#include "collectors/drm/jobs/trace_file.hpp"
#include "collectors/ranges/ftrace_file.hpp"
#include "daemon/cli/recordings.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/devices/timeline.hpp"

namespace accelstat::cli {
namespace {

/// Runs recordings through the daemon's own decoders and ledger.
class Replay {
 public:
  Replay(const ReplayCommand& command, const Settings& settings, std::uint64_t total_bytes,
         timeline::Writer* timeline)
      : command_(command), settings_(settings), progress_(total_bytes), timeline_(timeline) {}

  void play(const Recording& recording) {
    const std::uint64_t bytes_before = done_bytes_;
    if (recording.described) described_[recording.device] = *recording.described;
    if (recording.files.empty()) {
      for (const Error& error : recording.errors) report(error);
    } else if (recording.kind == Recording::Kind::sqtt) {
      play_sqtt(recording);
    } else if (recording.kind == Recording::Kind::oa) {
      play_oa(recording.device, recording.files.at(0));
    } else if (recording.kind == Recording::Kind::dpa) {
      play_dpa(recording.device, recording.files.at(0));
    } else if (recording.kind == Recording::Kind::ftrace) {
      play_ftrace(recording);
    } else {
      play_jobs(recording.files.at(0));
    }
    done_bytes_ = bytes_before + recording.bytes;
    progress_.clear();
  }

  Results finish() {
    if (devices_.empty() && passed_over_) report(*passed_over_);
    if (timeline_ != nullptr) finish_timeline();
    for (RecordedDevice& each : devices_) {
      auto snapshot = std::make_shared<DeviceSnapshot>(each.device.snapshot());
      if (const auto known = described_.find(each.info.id); known != described_.end()) {
        snapshot->info.model = known->second.model;
        snapshot->info.driver = known->second.driver;
        snapshot->info.simulated = known->second.simulated;
      }
      results_.devices.push_back({std::move(snapshot)});
    }
    return std::move(results_);
  }

  [[nodiscard]] Exit status() const { return status_; }

 private:
  struct RecordedDevice final : Supervisor, Timeline {
    RecordedDevice(Replay& whole, DeviceInfo described, std::uint64_t place)
        : replay(whole), info(std::move(described)), number(place) {
      device.assign({{}, {}, kKeepEverything});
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

  Sink& sink_of(const DeviceInfo& info, std::string_view collector) {
    auto found = std::ranges::find_if(
        devices_, [&](const RecordedDevice& each) { return each.info.id == info.id; });
    if (found == devices_.end()) found = devices_.emplace(found, *this, info, devices_.size());
    return found->device.sink_of(std::string{collector});
  }

  void play_sqtt(const Recording& recording) {
    Sink& sink = sink_of(sqtt::recorded_device(recording.device), sqtt::kName);
    for (const Error& error : recording.errors) sink.health().error(error);
    sqtt::FileReporter reporter{Links::follow};
    for (const auto& path : recording.files) {
      const auto trace = File::open(path, Links::follow).and_then([&](const File& file) {
        return sqtt::decode_with(settings_.sqtt.decoder_library, file, file.stamp().size,
                                 show_progress(), sink);
      });
      if (trace) {
        reporter.report(sink, path, *trace);
      } else {
        sink.health().error(trace.error());
      }
    }
  }

  void play_oa(const std::string& device, const std::filesystem::path& path) {
    Sink& sink = sink_of({device, "intel", "", "i915", IdSpace::device}, oa::kName);
    const auto played = File::open(path, Links::follow).and_then([&](const File& file) {
      return oa::replay(
          file, settings_.drm.oa, command_.oa, sink,
          [&](oa::Run run) { results_.runs[device].push_back(std::move(run)); }, show_progress());
    });
    if (!played) sink.health().error(played.error());
  }

  void play_jobs(const std::filesystem::path& path) {
    const auto played = File::open(path, Links::follow).and_then([this](const File& file) {
      return jobs::replay(file, [this](const std::string& device) -> Sink& {
        return sink_of({.id = device, .id_space = IdSpace::recorded}, jobs::kName);
      });
    });
    if (!played) report(played.error());
  }

  void play_dpa(const std::string& device, const std::filesystem::path& path) {
    Sink& sink = sink_of({device, "nvidia", "", "", IdSpace::device}, dpa::kName);
    const auto played = File::open(path, Links::follow).and_then([&](const File& file) {
      return dpa::replay(file, sink, show_progress());
    });
    if (!played) sink.health().error(played.error());
  }

  void play_ftrace(const Recording& recording) {
    const DeviceInfo host{.id = std::string{kHostDevice}, .id_space = IdSpace::recorded};
    const auto played =
        File::open(recording.files.at(0), Links::follow).and_then([&](const File& file) {
          return ranges::replay(
              file, [&]() -> Sink& { return sink_of(host, ranges::kName); }, show_progress());
        });
    if (played) return;
    // A trace's text often lies beside its .dat file.
    if (recording.was_searched_for && played.error().reason == Reason::absent) {
      passed_over_ = played.error();
    } else {
      report(played.error());
    }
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

  File::Progress show_progress() {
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
  std::uint64_t done_bytes_ = 0;
  std::list<RecordedDevice> devices_;
  std::map<std::string, DeviceInfo> described_;
  Results results_;
  Exit status_ = Exit::done;
};

}  // namespace

Exit replay(const ReplayCommand& command, const Settings& settings) {
  const std::vector<Recording> recordings = find_recordings(command.paths);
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
