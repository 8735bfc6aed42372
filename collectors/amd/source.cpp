#include "collectors/amd/source.hpp"

#include <fmt/ranges.h>
#include "collectors/amd/kfd/collector.hpp"
#include "collectors/amd/kfd/topology.hpp"
#include "collectors/amd/sqtt/file_reporter.hpp"
#include "collectors/amd/sqtt/folder_collector.hpp"
#include "collectors/amd/sqtt/kernel_file.hpp"
#include "collectors/amd/sqtt/library_child.hpp"
#include "collectors/amd/sqtt/library_run.hpp"
#include "collectors/amd/sqtt/live_collector.hpp"
#include "collectors/amd/sqtt/report.hpp"

namespace accelstat::amd {
namespace {

struct KfdOptions {
  bool enabled = true;
};

Result<sqtt::WatchedFolder> parse_watched_folder(std::string_view text) {
  // A slash first means that any later equals sign belongs to the path.
  const std::size_t mark = text.find_first_of("=/");
  const bool named = mark != std::string_view::npos && text[mark] == '=';
  const auto path = parse_path(named ? text.substr(mark + 1) : text);
  if (!path || (named && mark == 0)) return refuse_text("DIR or NAME=DIR", text);
  return sqtt::WatchedFolder{named ? valid_utf8(text.substr(0, mark)) : device_named_after(*path),
                             *path};
}

/// Null unless a watched folder lies within `path`, or `path` within one. No two of them overlap,
/// so it can only be a neighbour in their order.
const std::filesystem::path* overlap_with(const sqtt::Options& options,
                                          const std::filesystem::path& path) {
  const auto& known = options.paths;
  const auto next = known.lower_bound(path);
  if (next != known.end() && is_within(*next, path)) return &*next;
  if (next != known.begin() && is_within(path, *std::prev(next))) return &*std::prev(next);
  return nullptr;
}

Result<void> add_folder(OptionValues& values, std::string_view text) {
  auto& options = values.edit<sqtt::Options>();
  const auto folder = parse_watched_folder(text);
  if (!folder) return Failure{folder.error()};
  if (folder->name == kHostDevice || folder->name == kUnknownDevice) {
    return fail(Reason::corrupt,
                "the daemon has a device {} of its own; give {} a name, as NAME=DIR",
                in_quotes(folder->name), folder->path.native());
  }
  const auto& [name, path] = *folder;
  const auto namesake = options.paths_by_name.find(name);
  if (namesake != options.paths_by_name.end() && namesake->second == path) return {};
  if (const auto* other = overlap_with(options, path)) {
    return fail(Reason::corrupt, "{} and {} overlap, so traces would count twice; keep one",
                other->native(), path.native());
  }
  if (namesake != options.paths_by_name.end()) {
    return fail(Reason::corrupt, "{} and {} would both be the device {}; name them as NAME=DIR",
                namesake->second.native(), path.native(), in_quotes(name));
  }
  options.folders.push_back(*folder);
  options.paths.insert(path);
  options.paths_by_name[name] = path;
  return {};
}

constexpr std::array kRows{
    toggle_row<&KfdOptions::enabled>(
        "collector.kfd", "Estimate each ROCm process's busy time on AMD GPUs.", "record"),
    toggle_row<&sqtt::Options::enabled>(
        "collector.sqtt", "Count AMD thread traces, and the ROCm probe's dispatches.", "record"),
    OptionRow{
        .name = "collector.sqtt.directory",
        .shape = OptionRow::Shape::list,
        .placeholder = "[NAME=]DIR",
        .help = "Folder of rocprofv3 output to watch, as a device named NAME or after the folder.",
        .apply = add_folder},
    OptionRow{
        .name = "collector.sqtt.sample-interval",
        .placeholder = "DURATION",
        .help = "Take live traces, at most one per GPU in this time. Unless set: none are taken.",
        .commands = "record",
        .apply = store<parse_interval, &sqtt::Options::sample_interval>},
    OptionRow{.name = "collector.sqtt.sample-budget",
              .placeholder = "BYTES",
              .default_text = "64MiB",
              .help = "Maximum bytes of live traces per GPU and minute.",
              .commands = "record",
              .apply = store<parse_bytes, &sqtt::Options::sample_budget>},
    OptionRow{
        .name = "collector.sqtt.decoder-library",
        .placeholder = "FILE",
        .help =
            "AMD's librocprof-trace-decoder.so, to decode with in place of the built-in decoder.",
        .commands = "record replay",
        .apply = store<parse_path, &sqtt::Options::decoder_library>}};

Result<void> check(OptionValues& values) {
  const auto& options = values.get<sqtt::Options>();
  if (!options.enabled) return {};
  if (options.sample_interval && !values.get<General>().is_demo)
    values.edit<General>().takes_live_traces = true;
  if (options.decoder_library.empty()) return {};
  const auto library = File::open(options.decoder_library, Links::follow);
  if (!library) return fail_at("--collector.sqtt.decoder-library", library.error());
  return {};
}

std::vector<Offer> watched_folders(const Host& /*host*/, const OptionValues& values) {
  const auto& options = values.get<sqtt::Options>();
  std::vector<Offer> offers;
  // A watched folder is a recording already.
  if (!options.enabled || values.get<General>().is_recording) return offers;
  for (const auto& [name, path] : options.folders) {
    const auto make = [root = path, library = options.decoder_library] {
      return sqtt::make_folder_collector(root, library);
    };
    offers.push_back({sqtt::recorded_device(name), std::string{sqtt::kName}, make, path});
  }
  return offers;
}

bool is_any_enabled(const OptionValues& values) {
  return values.get<KfdOptions>().enabled || values.get<sqtt::Options>().enabled;
}

/// Finds the GPUs that ROCm can use.
class RocmScanner final : public Scanner {
 public:
  explicit RocmScanner(Host host) : host_(std::move(host)) {}

  Inventory scan(Time /*now*/, bool /*is_suspended*/) override {
    gpus_ = host::find_gpus(host_.sysfs);
    topology_ = kfd::read_topology(host_.sysfs, gpus_);
    std::erase_if(gpus_, [&](const host::Gpu& gpu) { return !topology_.contains(gpu.id); });
    Inventory inventory;
    for (const host::Gpu& gpu : gpus_) {
      inventory.found.push_back(fmt::format("{} {}", gpu.key(), topology_.at(gpu.id)));
      aliases_[gpu.id] = kfd::partition_aliases(host_.sysfs, gpu, topology_.at(gpu.id));
    }
    inventory.offers = std::bind_front(&RocmScanner::offers, *this);
    if (!gpus_.empty() && !host_.proc->has_host_pids())
      inventory.notes = {note_on_container_pids()};
    return inventory;
  }

 private:
  [[nodiscard]] std::vector<Offer> offers(const OptionValues& values) const {
    sqtt::Options options = values.get<sqtt::Options>();
    if (values.get<General>().is_recording && !options.sample_interval)
      options.sample_interval = std::chrono::seconds{1};
    std::vector<Offer> offers;
    for (const host::Gpu& gpu : gpus_) {
      if (values.get<KfdOptions>().enabled)
        offers.push_back(kfd::make_offer(gpu.info(), {host_, gpu, topology_.at(gpu.id)}));
      if (options.enabled)
        offers.push_back(sqtt::live_offer(gpu.info(), {host_.probes, host_.proc, options}));
    }
    for (Offer& offer : offers) offer.aliases = aliases_.at(offer.device.id);
    return offers;
  }

  Host host_;
  std::vector<host::Gpu> gpus_;
  kfd::Topology topology_;
  std::map<std::string, Aliases> aliases_;  ///< by GPU
};

Result<void> play_traces(const RecordedFiles& recorded, Replayer& replayer) {
  Sink& sink = replayer.sink(sqtt::recorded_device(recorded.device), sqtt::kName);
  for (const Error& error : recorded.errors) sink.health().error(error);
  const auto& library = replayer.options().get<sqtt::Options>().decoder_library;
  std::vector<std::filesystem::path> paths = recorded.files;
  sqtt::sort_by_dispatch(paths);
  sqtt::FileReporter reporter{Links::follow};
  for (const auto& path : paths) {
    const auto trace = File::open(path, Links::follow).and_then([&](const File& file) {
      return sqtt::decode_with(library, file, file.stamp().size, replayer.progress(), sink);
    });
    if (trace) {
      reporter.report(sink, path, *trace);
    } else {
      sink.health().error(trace.error());
    }
  }
  return {};
}

void advise(Advisor& device) {
  if (device.driver() != "amdgpu") return;
  if (device.lacks(sqtt::kName, "executions")) {
    device.suggest_probe(
        "sqtt: each thread's dispatches, from the probe; ROCm aborts a program that lacks "
        "rocprofiler-sdk",
        "ROCP_TOOL_LIBRARIES", "libaccelstat-rocm.so");
  }
  if (device.lacks(sqtt::kName, "cycles")) {
    device.suggest_setting(
        "sqtt: cycles and instructions; no trace has come, which takes the probe and this setting",
        "collector.sqtt.sample-interval=10s");
  }
  if (!device.has(sqtt::kName) && !device.has(kfd::kName)) {
    device.off("kfd and sqtt: they are switched off, or the kernel's KFD lacks this GPU",
               "sudo dmesg | grep kfd");
    return;
  }
  device.if_off(kfd::kName, "each ROCm process's busy time");
  device.if_off(sqtt::kName, "ROCm's dispatches, cycles and instructions");
}

constexpr std::array kMetrics{&sqtt::kInstructionsByKind};
constexpr std::array kFormats{FileFormat{.extension = ".att", .play = play_traces},
                              FileFormat{.extension = "kernel_trace.csv",
                                         .is_start = sqtt::is_kernel_trace,
                                         .may_be_unrelated = true,
                                         .play = sqtt::play_kernel_trace}};
constexpr std::array kDrivers{PciDriver{"0x1002", "0x03", "sudo modprobe amdgpu"},
                              PciDriver{"0x1002", "0x12", "sudo modprobe amdgpu"}};

}  // namespace

constinit const Source kSource{.name = "amd",
                               .devices = "AMD GPUs",
                               .is_polled = true,
                               .options = kRows,
                               .metrics = kMetrics,
                               .formats = kFormats,
                               .drivers = kDrivers,
                               .check = check,
                               .offers = watched_folders,
                               .wants_scans = is_any_enabled,
                               .scanner = make_scanner<RocmScanner>,
                               .advise = advise,
                               .run_child = sqtt::serve_as_child};

}  // namespace accelstat::amd
