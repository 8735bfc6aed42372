#include "common/base/file.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/measurement.hpp"
#include "daemon/cli/polls_file.hpp"
#include "daemon/cli/recording_folder.hpp"
#include "daemon/devices/discovery.hpp"
#include "daemon/devices/guarded.hpp"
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
std::vector<Offer> find_recordable(Settings settings, bool is_anonymous, const Host& host,
                                   ProbeService& probes, Descriptor& lock) {
  settings.options.edit<General>().is_recording = true;
  std::vector<Offer> all;
  for (auto& [source, offers, why_none] : find_devices(settings, host)) {
    if (why_none && why_none->reason != Reason::absent)
      warn(fmt::format("{} are left out: {}", source->devices, why_none->message));
    if (is_anonymous &&
        std::erase_if(offers, [](const Offer& each) { return each.collector == "sqtt"; }) > 0)
      warn("--anonymous leaves out thread traces, which show a program's instructions");
    if (!lock && std::ranges::any_of(offers, &Offer::needs_probes)) {
      auto listening = listen_to_probes(settings, probes);
      if (!listening) {
        warn(fmt::format(
            "the thread traces of {} are left out, as they come through the daemon's socket: {}",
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
  SavedMeasurement(const Offer& offer, Duration poll_interval, RecordingFolder& folder,
                   Pseudonyms* pseudonyms)
      : Measurement(offer, poll_interval), folder_(folder), pseudonyms_(pseudonyms) {}

 private:
  Capture* capture() override { return this; }
  void append(const std::string& file, Bytes bytes) override {
    folder_.append(info(), file, bytes);
  }

  std::string saved_name(std::string_view name) override {
    return pseudonyms_ != nullptr ? pseudonyms_->replace("name", name) : std::string{name};
  }

  RecordingFolder& folder_;
  Pseudonyms* pseudonyms_;  ///< null unless names are replaced
};

/// The machine to poll: under --demo, a simulated one.
Result<Simulation> machine_to_poll(const Settings& settings, const Host& host) {
  for (const Source* source : settings.sources) {
    if (settings.demo && source->simulate != nullptr) return source->simulate(host);
  }
  return Simulation{host, [] {}};
}

/// Runs the collectors that poll, and saves the answers that they get.
class SavedPolls {
 public:
  SavedPolls(const Settings& settings, Simulation source, const Measurements& others,
             RecordingFolder& folder, Pseudonyms* pseudonyms)
      : source_(std::move(source)),
        machine_{source_.host.procfs, source_.host.sysfs,
                 source_.host.rootfs, std::min<Duration>(settings.poll_interval, 1s),
                 settings.demo,       ids_of(others)},
        folder_(folder),
        writer_(machine_, pseudonyms),
        devices_(writer_, machine_, settings.sources, settings.options, source_.host.kernel) {}

  void poll() {
    next_ = Clock::now() + machine_.poll_interval;
    // A simulated machine that cannot write its files stands still, and saving then fails too.
    std::ignore = guarded([this] {
      source_.work();
      return Result<void>{};
    });
    devices_.poll();
    unsaved_ += writer_.end_poll();
    if (!devices_.is_empty()) folder_.append(kPollsFile, std::exchange(unsaved_, {}));
  }

  void poll_if_due() {
    if (Clock::now() >= next_) poll();
  }

  [[nodiscard]] PolledDevices& devices() { return devices_; }

 private:
  static std::set<std::string> ids_of(const Measurements& measurements) {
    std::set<std::string> ids;
    for (const auto& each : measurements) {
      if (!each->has_failed()) ids.insert(each->info().id);
    }
    return ids;
  }

  Simulation source_;
  PolledMachine machine_;
  RecordingFolder& folder_;
  PollsWriter writer_;
  PolledDevices devices_;
  std::string unsaved_;  ///< while there is no device
  Time next_;
};

}  // namespace

Exit run(const RecordCommand& command, const Settings& settings) {
  log::configure(settings.log_level, settings.log_format);
  auto folder = RecordingFolder::create(command.folder);
  if (!folder) return report_error(folder.error(), Exit::failed);
  catch_signals();

  Host host = host_of(settings);
  host.scratch = full_path(command.folder);
  auto machine = machine_to_poll(settings, host);
  if (!machine) return report_error(machine.error(), Exit::failed);
  Descriptor lock;
  ProbeService probes{host};
  const std::vector<Offer> offers =
      find_recordable(settings, command.is_anonymous, host, probes, lock);
  folder->write_manifest(offers);

  Pseudonyms names;
  Pseudonyms* pseudonyms = command.is_anonymous ? &names : nullptr;

  Measurements measurements;
  for (const Offer& offer : offers) {
    measurements.push_back(
        std::make_unique<SavedMeasurement>(offer, settings.poll_interval, *folder, pseudonyms));
    measurements.back()->poll();
  }
  if (lock) probes.start();
  SavedPolls polls{settings, *std::move(machine), measurements, *folder, pseudonyms};
  polls.poll();
  poll_for(measurements, command.duration,
           interval_for(offers, std::min<Duration>(settings.poll_interval, 250ms)), [&] {
             polls.poll_if_due();
             return folder->outcome() &&
                    !(have_all_failed(measurements) && polls.devices().is_empty());
           });
  polls.poll();
  // The probes are to stay on for the next daemon.
  host.probes->is_closing = true;
  Results results;
  const bool is_whole = finish_all(measurements, results);
  polls.devices().add_totals(results);
  log::flush(Clock::now() + 500ms);

  // First, as the output may be a pipe that nobody empties.
  const auto saved = folder->finish(render(results, Format::json));
  const Exit printed = print(render(results, command.format));
  if (!saved) return report_error(saved.error(), Exit::failed);
  return is_whole ? printed : Exit::failed;
}

}  // namespace accelstat::cli
