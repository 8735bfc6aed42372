#include "common/base/file.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/measurement.hpp"
#include "daemon/cli/recording_folder.hpp"
#include "daemon/devices/discovery.hpp"
#include "daemon/devices/probe_service.hpp"
#include "daemon/system/log.hpp"
#include "daemon/system/runtime_directory.hpp"

namespace accelstat::cli {
namespace {

using namespace std::chrono_literals;

/// The probes know of one socket, so it takes the daemon's place there.
Result<Descriptor> listen_to_probes(const Settings& settings, ProbeService& probes) {
  auto lock = lock_runtime_directory(runtime_directory(settings));
  if (!lock) return lock;
  if (auto listening = probes.listen(settings); !listening) return Failure{listening.error()};
  probes.announce({.takes_live_traces = true});
  return lock;
}

/// `lock` gets the runtime directory's, if any of them needs the probes.
std::vector<Offer> find_recordable(Settings settings, const Host& host, ProbeService& probes,
                                   Descriptor& lock) {
  settings.options.edit<General>().is_recording = true;
  std::vector<Offer> all;
  for (auto& [source, offers, why_none] : find_devices(settings, host)) {
    if (why_none && why_none->reason != Reason::absent)
      warn(fmt::format("{} are left out: {}", source->devices, why_none->message));
    if (!lock && std::ranges::any_of(offers, &Offer::needs_probes)) {
      auto listening = listen_to_probes(settings, probes);
      if (!listening) {
        warn(fmt::format("{} are left out, as their traces come through the daemon's socket: {}",
                         source->devices, listening.error().message));
        continue;
      }
      lock = *std::move(listening);
    }
    std::ranges::move(offers, std::back_inserter(all));
  }
  // The output lists them in this order.
  std::ranges::sort(
      all, {}, [](const Offer& offer) { return std::tie(offer.device.vendor, offer.device.id); });
  return all;
}

/// It also saves the raw input.
class SavedMeasurement final : public Measurement, private Capture {
 public:
  SavedMeasurement(const Offer& offer, Duration poll_interval, RecordingFolder& folder)
      : Measurement(offer, poll_interval), folder_(folder) {}

 private:
  Capture* capture() override { return this; }
  void append(const std::string& file, Bytes bytes) override {
    folder_.append(info(), file, bytes);
  }

  RecordingFolder& folder_;
};

}  // namespace

Exit run(const RecordCommand& command, const Settings& settings) {
  log::configure(settings.log_level, settings.log_format);
  auto folder = RecordingFolder::create(command.folder);
  if (!folder) return report_error(folder.error(), Exit::failed);
  catch_signals();

  Host host = host_of(settings);
  host.scratch = full_path(command.folder);
  Descriptor lock;
  ProbeService probes{host};
  const std::vector<Offer> offers = find_recordable(settings, host, probes, lock);
  folder->write_manifest(offers);
  Measurements measurements;
  for (const Offer& offer : offers) {
    measurements.push_back(
        std::make_unique<SavedMeasurement>(offer, settings.poll_interval, *folder));
    measurements.back()->poll();
  }
  if (lock) probes.start();
  poll_for(measurements, command.duration,
           interval_for(offers, std::min<Duration>(settings.poll_interval, 250ms)),
           [&] { return folder->outcome().has_value(); });
  // The probes are to stay on for the next daemon.
  host.probes->is_closing = true;
  Results results;
  const bool is_whole = finish_all(measurements, results);
  log::flush(Clock::now() + 500ms);

  // First, as the output may be a pipe that nobody empties.
  const auto saved = folder->finish(render(results, Format::json));
  const Exit printed = print(render(results, command.format));
  if (!saved) return report_error(saved.error(), Exit::failed);
  return is_whole ? printed : Exit::failed;
}

}  // namespace accelstat::cli
