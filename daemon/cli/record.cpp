#include "daemon/cli/record.hpp"

#include "collectors/amd/sqtt/report.hpp"
#include "common/base/file.hpp"
#include "daemon/cli/recording_folder.hpp"
#include "daemon/cli/visit.hpp"
#include "daemon/devices/probe_service.hpp"
#include "daemon/devices/sources.hpp"
#include "daemon/system/log.hpp"
#include "daemon/system/runtime_directory.hpp"

namespace accelstat::cli {
namespace {

using namespace std::chrono_literals;

/// Of `oa` and `sqtt`. A watched folder is a recording already.
std::vector<Offer> gpus_to_visit(Settings settings, const std::filesystem::path& scratch,
                                 const std::shared_ptr<host::ProbeHub>& probes) {
  settings.dpa.enabled = settings.drm.fdinfo = settings.drm.jobs = settings.drm.npu = false;
  settings.kfd = settings.cuda = settings.ranges.enabled = false;
  settings.sqtt.folders.clear();
  if (!settings.sqtt.sample_interval) settings.sqtt.sample_interval = 1s;
  std::vector<Offer> offers = configured_offers(settings);
  for (const Surveyor& surveyor : surveyors(settings.host(), scratch, probes)) {
    if (surveyor.is_wanted(settings))
      std::ranges::move(surveyor.look().offers(settings), std::back_inserter(offers));
  }
  return offers;
}

bool needs_probes(const Offer& offer) {
  return offer.collector == sqtt::kName && !offer.device.simulated;
}

/// The probes know of one socket, so it takes the daemon's place there.
Result<Descriptor> listen_to_probes(const Settings& settings, ProbeService& probes) {
  auto lock = lock_runtime_directory(runtime_directory(settings));
  if (!lock) return lock;
  if (auto listening = probes.listen(settings, settings.host().proc); !listening)
    return Failure{listening.error()};
  probes.announce_traces(true);
  return lock;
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

Exit record(const RecordCommand& command, const Settings& settings) {
  log::configure(settings.log_level, settings.log_format);
  auto folder = RecordingFolder::create(command.folder);
  if (!folder) return report_error(folder.error(), Exit::failed);
  catch_signals();

  Descriptor lock;
  ProbeService probes;
  std::vector<Offer> offers = gpus_to_visit(settings, full_path(command.folder), probes.hub());
  if (settings.dpa.enabled) {
    const auto cards = cards_to_visit(settings);
    if (cards) offers.insert(offers.end(), cards->begin(), cards->end());
    if (!cards && cards.error().reason != Reason::absent)
      warn("DPA cards are left out: " + cards.error().message);
  }
  if (std::ranges::any_of(offers, needs_probes)) {
    if (auto listening = listen_to_probes(settings, probes)) {
      lock = *std::move(listening);
    } else {
      warn(
          fmt::format("AMD GPUs are left out, as their traces come through the daemon's socket: {}",
                      listening.error().message));
      std::erase_if(offers, needs_probes);
    }
  }

  folder->write_manifest(offers);
  Measurements measurements;
  for (const Offer& offer : offers) {
    measurements.push_back(
        std::make_unique<SavedMeasurement>(offer, settings.poll_interval, *folder));
    measurements.back()->poll();
  }
  if (lock) probes.start();
  poll_for(measurements, command.duration,
           dpa_interval(settings, std::min<Duration>(settings.poll_interval, 250ms)),
           [&] { return folder->outcome().has_value(); });
  // The probes are to stay on for the next daemon.
  probes.hub()->is_closing = true;
  Results results;
  const bool is_whole = finish_all(measurements, results);
  log::flush(Clock::now() + 500ms);

  const Exit printed = print(render(results, command.format));
  if (auto finished = folder->finish(render(results, Format::json)); !finished) {
    return report_error(finished.error(), Exit::failed);
  }
  return is_whole ? printed : Exit::failed;
}

}  // namespace accelstat::cli
