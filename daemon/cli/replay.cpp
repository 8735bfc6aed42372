#include "daemon/cli/replay.hpp"

#include "collectors/sqtt/decoder.hpp"
#include "collectors/sqtt/discover.hpp"
#include "collectors/sqtt/file_reporter.hpp"
#include "collectors/sqtt/report.hpp"
#include "daemon/cli/recordings.hpp"
#include "daemon/devices/recorder.hpp"

namespace accelstat::cli {
namespace {

/// Runs recordings through the daemon's own decoder, reporter and ledger.
class Replay {
 public:
  explicit Replay(std::uint64_t total_bytes) : progress_(total_bytes) {}

  DeviceView play(const Recording& recording) {
    const DeviceInfo info = sqtt::recorded_device(recording.device);
    Ledger ledger{info.id, info.id_space, kKeepEverything};
    Recorder sink{std::string{sqtt::kName},
                  ledger,
                  {.on_error = [this](const Error& error) { complain_of(error); },
                   .heartbeat = [] { return true; }}};
    for (const Error& error : recording.errors) sink.error(error);

    sqtt::FileReporter reporter{Links::follow};
    for (const auto& path : recording.files) {
      const auto trace = File::open(path, Links::follow).and_then([this](const File& file) {
        return decode(file);
      });
      if (trace) {
        reporter.report(sink, path, *trace);
      } else {
        sink.error(trace.error());
      }
    }
    progress_.clear();
    return {
        std::make_shared<DeviceSnapshot>(DeviceSnapshot{info, {sink.status()}, ledger.snapshot()})};
  }

  [[nodiscard]] Exit status() const { return status_; }

 private:
  Result<sqtt::Summary> decode(const File& file) {
    std::uint64_t done = std::exchange(done_bytes_, done_bytes_ + file.stamp().size);
    return sqtt::decode(file, file.stamp().size, [&](std::size_t bytes) {
      progress_.update(done += bytes);
      return true;
    });
  }

  void complain_of(const Error& error) {
    progress_.clear();
    status_ = complain(error, Exit::failed);
  }

  Progress progress_;
  std::uint64_t done_bytes_ = 0;
  Exit status_ = Exit::done;
};

}  // namespace

Exit replay(const ReplayCommand& command) {
  const std::vector<Recording> recordings = find_recordings(command.paths);
  std::uint64_t bytes = 0;
  for (const Recording& recording : recordings) bytes += recording.bytes;

  Replay replay{bytes};
  Results results;
  for (const Recording& recording : recordings) results.devices.push_back(replay.play(recording));
  return std::max(print(render(results, command.format)), replay.status());
}

}  // namespace accelstat::cli
