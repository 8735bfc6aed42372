#include "config/table.hpp"

#include <algorithm>
#include <array>

#include "collectors/host/sysfs/pci_address.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "config/parse.hpp"

namespace accelstat::config {
namespace {

using Shape = Setting::Shape;
using Text = std::string_view;

constexpr std::array<Text, 2> kLogFormats{"logfmt", "json"};

template <class Field, class Value>
Result<void> store(Field& field, Result<Value> value) {
  if (!value) return Failure{value.error()};
  field = static_cast<Field>(*std::move(value));
  return {};
}

Result<void> add_listen_address(Settings& settings, Text text) {
  return parse_listen_address(text).map([&](const ListenAddress& address) {
    auto& addresses = settings.listen_addresses;
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  });
}

Result<std::uint64_t> parse_timeline_size(Text text) {
  auto bytes = parse_bytes(text);
  if (bytes && *bytes < timeline::Options::kLeastFileBytes)
    return fail(Reason::corrupt, "must be at least 16KiB");
  return bytes;
}

Result<void> add_dpa_device(Settings& settings, Text text) {
  const auto address = parse_pci_address(text);
  if (!address) {
    return fail(Reason::corrupt,
                "expected a PCI address such as 03:00.0 or 0000:03:00.0, but got {}",
                in_quotes(text));
  }
  if (std::ranges::count(settings.dpa.devices, *address) == 0) {
    settings.dpa.devices.push_back(*address);
  }
  return {};
}

Result<void> add_sqtt_folder(Settings& settings, Text text) {
  const auto folder = parse_watched_folder(text);
  if (!folder) return Failure{folder.error()};
  if (folder->name == kHostDevice || folder->name == kUnknownDevice) {
    return fail(Reason::corrupt,
                "the daemon has a device {} of its own; give {} a name, as NAME=DIR",
                in_quotes(folder->name), folder->path.native());
  }
  for (const sqtt::WatchedFolder& other : settings.sqtt.folders) {
    if (other == *folder) return {};
    if (is_within(other.path, folder->path) || is_within(folder->path, other.path)) {
      return fail(Reason::corrupt, "{} and {} overlap, so traces would count twice; keep one",
                  other.path.native(), folder->path.native());
    }
    if (other.name == folder->name) {
      return fail(Reason::corrupt, "{} and {} would both be the device {}; name them as NAME=DIR",
                  other.path.native(), folder->path.native(), in_quotes(other.name));
    }
  }
  settings.sqtt.folders.push_back(*folder);
  return {};
}

std::vector<Setting> make_table() {
  return {
      {.name = "web.listen-address",
       .shape = Shape::list,
       .placeholder = "[HOST]:PORT",
       .default_text = ":10098",
       .help = "Address to serve on. Port 0 picks a free one, which the log gives.",
       .needs_restart = true,
       .apply = add_listen_address},
      {.name = "web.telemetry-path",
       .placeholder = "PATH",
       .default_text = "/metrics",
       .help = "Route of the metrics.",
       .apply = [](Settings& s,
                   Text t) { return store(s.telemetry_path, parse_telemetry_path(t)); }},
      {.name = "web.config.file",
       .placeholder = "FILE",
       .help = "TLS, passwords and headers, in the form that node_exporter takes. Edits to "
               "that file apply at once.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.web_config_file, parse_path(t)); }},
      {.name = "web.systemd-socket",
       .shape = Shape::yes_no,
       .default_text = "false",
       .help = "Fail unless systemd passes a socket. One that it passes always replaces the listen "
               "addresses.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.systemd_socket, parse_switch(t)); }},
      {.name = "log.level",
       .placeholder = "LEVEL",
       .default_text = "info",
       .help = "Least severity to log: debug, info, warn or error.",
       .apply = [](Settings& s,
                   Text t) { return store(s.log_level, parse_choice(t, kLogLevelNames)); }},
      {.name = "log.format",
       .placeholder = "FORMAT",
       .default_text = "logfmt",
       .help = "Form of the log on standard error: logfmt or json.",
       .apply = [](Settings& s,
                   Text t) { return store(s.log_format, parse_choice(t, kLogFormats)); }},
      {.name = "runtime.directory",
       .placeholder = "DIR",
       .help = "Holds the lock that refuses a second daemon. Unless set: $RUNTIME_DIRECTORY, else "
               "/run/accelstat for root, else $XDG_RUNTIME_DIR/accelstat, else /tmp/accelstat-UID.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.runtime_directory, parse_path(t)); }},
      {.name = "control.socket",
       .placeholder = "PATH",
       .help = "Socket for start, stop, restart, pause and status. Unless set: control.sock in the "
               "runtime directory.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.control_socket, parse_path(t)); }},
      {.name = "control.group",
       .placeholder = "GROUP",
       .help =
           "Group, by name or number, that may use the socket, as root and the daemon's user may.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.control_group, Result<Text>{t}); }},
      {.name = "probe.socket",
       .placeholder = "PATH",
       .help = "Socket for the probes in workloads, open to every user. Unless set: "
               "probes/probe.sock in the runtime directory.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.probe_socket, parse_path(t)); }},
      {.name = "poll.interval",
       .placeholder = "DURATION",
       .default_text = "1s",
       .help = "How often each device is read.",
       .apply = [](Settings& s, Text t) { return store(s.poll_interval, parse_interval(t)); }},
      {.name = "series.limit",
       .placeholder = "COUNT",
       .default_text = "20000",
       .help = "Most workload, process and thread series of one device.",
       .apply = [](Settings& s,
                   Text t) { return store(s.series.limit, parse_count(t, 1, 1'000'000'000)); }},
      {.name = "series.finest-level",
       .placeholder = "LEVEL",
       .default_text = "thread",
       .help = "Finest level to publish: device, workload, process or thread.",
       .apply = [](Settings& s,
                   Text t) { return store(s.series.finest_level, parse_choice(t, kLevelNames)); }},
      {.name = "series.linger",
       .placeholder = "DURATION",
       .default_text = "5m",
       .help = "How long a series stays after its owner ends. Workloads stay at least an hour.",
       .apply = [](Settings& s, Text t) { return store(s.series.linger, parse_duration(t)); }},
      {.name = "series.warmup",
       .placeholder = "DURATION",
       .default_text = "1m",
       .help = "How long a new workload series shows 0. Under --demo the default is 0.",
       .apply = [](Settings& s, Text t) { return store(s.series.warmup, parse_duration(t)); }},
      {.name = "timeline.file",
       .placeholder = "FILE",
       .help = "Write jobs, dispatches, ranges and DPA executions there, for Perfetto to open.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.timeline.path, parse_path(t)); }},
      {.name = "timeline.file-size",
       .placeholder = "BYTES",
       .default_text = "64MiB",
       .help = "The size at which a timeline's next file begins.",
       .needs_restart = true,
       .apply = [](Settings& s,
                   Text t) { return store(s.timeline.file_bytes, parse_timeline_size(t)); }},
      {.name = "timeline.files",
       .placeholder = "COUNT",
       .default_text = "8",
       .help = "How many of a timeline's files are kept.",
       .needs_restart = true,
       .apply =
           [](Settings& s, Text t) {
             return store(s.timeline.files, parse_count(t, 1, timeline::Options::kMostFiles));
           }},
      {.name = "timeline.flush-every",
       .placeholder = "COUNT",
       .default_text = "5500",
       .help = "A timeline is written after this many events, and once a second.",
       .needs_restart = true,
       .apply =
           [](Settings& s, Text t) {
             return store(s.timeline.flush_every,
                          parse_count(t, 1, timeline::Options::kMostBetweenFlushes));
           }},
      {.name = "path.procfs",
       .placeholder = "DIR",
       .default_text = "/proc",
       .help = "Where the host's /proc is mounted.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.procfs, parse_path(t)); }},
      {.name = "path.sysfs",
       .placeholder = "DIR",
       .default_text = "/sys",
       .help = "Where the host's /sys is mounted.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.sysfs, parse_path(t)); }},
      {.name = "path.rootfs",
       .placeholder = "DIR",
       .default_text = "/",
       .help = "Where the host's root is mounted.",
       .needs_restart = true,
       .apply = [](Settings& s, Text t) { return store(s.rootfs, parse_path(t)); }},
      {.name = "collector.cuda",
       .shape = Shape::toggle,
       .default_text = "true",
       .help =
           "Estimate each process's busy time on NVIDIA GPUs, and count the CUDA probe's kernels.",
       .apply = [](Settings& s, Text t) { return store(s.cuda, parse_switch(t)); }},
      {.name = "collector.dpa",
       .shape = Shape::toggle,
       .default_text = "true",
       .help = "Count the DPA threads of NVIDIA BlueField and ConnectX cards.",
       .apply = [](Settings& s, Text t) { return store(s.dpa.enabled, parse_switch(t)); }},
      {.name = "collector.dpa.device",
       .shape = Shape::list,
       .placeholder = "PCI-ADDRESS",
       .help = "Card to count, such as 03:00.0. Unless set: every capable one.",
       .apply = add_dpa_device},
      {.name = "collector.dpa.process-id",
       .placeholder = "ID",
       .help = "The only DPA process to arm and count: decimal, or hexadecimal after 0x.",
       .apply = [](Settings& s, Text t) { return store(s.dpa.counting.process, parse_dpa_id(t)); }},
      {.name = "collector.dpa.thread-id",
       .placeholder = "ID",
       .help = "The only DPA thread to count.",
       .apply = [](Settings& s, Text t) { return store(s.dpa.counting.thread, parse_dpa_id(t)); }},
      {.name = "collector.dpa.counter-type",
       .placeholder = "TYPE",
       .default_text = "cumulative",
       .help = "cumulative (0), which is exact, or event-tracer (1), which times each execution.",
       .apply = [](Settings& s,
                   Text t) { return store(s.dpa.counting.type, parse_counter_type(t)); }},
      {.name = "collector.dpa.event-samples",
       .placeholder = "COUNT",
       .default_text = "0",
       .help = "Records in each process's tracer buffer, two for an execution. 0 keeps the card's "
               "own number.",
       .apply =
           [](Settings& s, Text t) {
             return store(s.dpa.counting.event_samples, parse_count(t, 0, dpa::kMostEventSamples));
           }},
      {.name = "collector.dpa.rearm-for-new-threads",
       .shape = Shape::yes_no,
       .default_text = "false",
       .help = "Stop and start a process's cumulative counters when it gains a thread, for cards "
               "that would miss it.",
       .apply =
           [](Settings& s, Text t) {
             return store(s.dpa.counting.rearm_for_new_threads, parse_switch(t));
           }},
      {.name = "collector.dpa.workloads",
       .shape = Shape::map,
       .placeholder = "NAME:LABEL=VALUE",
       .help = "A workload label for the DPA processes of one name.",
       .apply = [](Settings& s, Text t) { return parse_workload_label(t, s.dpa.workloads); }},
      {.name = "collector.fdinfo",
       .shape = Shape::toggle,
       .default_text = "true",
       .help = "Count each process's busy time on DRM GPUs.",
       .apply = [](Settings& s, Text t) { return store(s.drm.fdinfo, parse_switch(t)); }},
      {.name = "collector.jobs",
       .shape = Shape::toggle,
       .default_text = "true",
       .help = "Count each thread's jobs on DRM GPUs, from the kernel's tracepoints.",
       .apply = [](Settings& s, Text t) { return store(s.drm.jobs, parse_switch(t)); }},
      {.name = "collector.kfd",
       .shape = Shape::toggle,
       .default_text = "true",
       .help = "Estimate each ROCm process's busy time on AMD GPUs.",
       .apply = [](Settings& s, Text t) { return store(s.kfd, parse_switch(t)); }},
      {.name = "collector.npu",
       .shape = Shape::toggle,
       .default_text = "true",
       .help = "Count the busy time of Intel's NPU.",
       .apply = [](Settings& s, Text t) { return store(s.drm.npu, parse_switch(t)); }},
      {.name = "collector.oa",
       .shape = Shape::toggle,
       .default_text = "false",
       .help = "Count cycles and instructions on Intel GPUs. It locks out profilers and keeps the "
               "GPU awake. Under --demo it is on.",
       .apply = [](Settings& s, Text t) { return store(s.drm.oa.enabled, parse_switch(t)); }},
      {.name = "collector.oa.allow-halving",
       .shape = Shape::yes_no,
       .default_text = "false",
       .help = "Run oa on Ice Lake, Elkhart Lake and Jasper Lake too, although their driver then "
               "switches off half of the GPU.",
       .apply = [](Settings& s, Text t) { return store(s.drm.oa.may_halve, parse_switch(t)); }},
      {.name = "collector.oa.metric-file",
       .placeholder = "FILE",
       .help = "One of Intel's XML files of metric sets. Unless set: the built-in set.",
       .apply = [](Settings& s, Text t) { return store(s.drm.oa.metric_file, parse_path(t)); }},
      {.name = "collector.oa.metric-set",
       .placeholder = "NAME",
       .help = "The set in that file, by name or GUID. Unless set: ComputeBasic, or for replay the "
               "recorded one.",
       .apply = [](Settings& s, Text t) { return store(s.drm.oa.metric_set, Result<Text>{t}); }},
      {.name = "collector.oa.property",
       .shape = Shape::list,
       .placeholder = "NAME=VALUE",
       .help = "A property of the GPU for that set's equations, in place of the driver's.",
       .apply = [](Settings& s, Text t) { return parse_oa_property(t, s.drm.oa.properties); }},
      {.name = "collector.oa.aggregation-period",
       .placeholder = "DURATION",
       .help = "The time over which accelstat_oa_counter is evaluated. Unless set: 10s.",
       .apply = [](Settings& s,
                   Text t) { return store(s.drm.oa.aggregation_period, parse_interval(t)); }},
      {.name = "collector.ranges",
       .shape = Shape::toggle,
       .default_text = "true",
       .help = "Count application ranges, on the device host.",
       .apply = [](Settings& s, Text t) { return store(s.ranges.enabled, parse_switch(t)); }},
      {.name = "collector.ranges.atrace",
       .shape = Shape::yes_no,
       .default_text = "true",
       .help = "Also take atrace markers, from a tracefs instance. Never under --demo.",
       .apply = [](Settings& s, Text t) { return store(s.ranges.takes_markers, parse_switch(t)); }},
      {.name = "collector.sqtt",
       .shape = Shape::toggle,
       .default_text = "true",
       .help = "Count AMD thread traces, and the ROCm probe's dispatches.",
       .apply = [](Settings& s, Text t) { return store(s.sqtt.enabled, parse_switch(t)); }},
      {.name = "collector.sqtt.directory",
       .shape = Shape::list,
       .placeholder = "[NAME=]DIR",
       .help = "Folder of rocprofv3 output to watch, as a device named NAME or after the folder.",
       .apply = add_sqtt_folder},
      {.name = "collector.sqtt.sample-interval",
       .placeholder = "DURATION",
       .help = "The least time between two live traces of one GPU. Unless set: none are taken.",
       .apply = [](Settings& s,
                   Text t) { return store(s.sqtt.sample_interval, parse_interval(t)); }},
      {.name = "collector.sqtt.sample-budget",
       .placeholder = "BYTES",
       .default_text = "64MiB",
       .help = "The most bytes of live traces that one GPU may give in a minute.",
       .apply = [](Settings& s, Text t) { return store(s.sqtt.sample_budget, parse_bytes(t)); }},
      {.name = "collector.sqtt.decoder-library",
       .placeholder = "FILE",
       .help =
           "AMD's librocprof-trace-decoder.so, to decode with in place of the built-in decoder.",
       .apply = [](Settings& s, Text t) { return store(s.sqtt.decoder_library, parse_path(t)); }},
      {.name = "demo",
       .shape = Shape::toggle,
       .default_text = "false",
       .help = "Add simulated devices, and open no real one.",
       .apply = [](Settings& s, Text t) { return store(s.demo, parse_switch(t)); }},
      {.name = "demo.threads",
       .placeholder = "COUNT",
       .default_text = "32",
       .help = "Threads of the simulated BlueField, up to 65536.",
       .apply = [](Settings& s,
                   Text t) { return store(s.demo_threads, parse_count(t, 0, 65536)); }},
  };
}

/// Reads the metric file now, so that a bad one is refused with the rest of the settings.
Result<void> finish_oa(oa::Options& options) {
  if (options.metric_file.empty()) {
    if (options.metric_set.empty() && options.properties.empty()) return {};
    return fail(Reason::corrupt, "--collector.oa.{} needs --collector.oa.metric-file",
                options.metric_set.empty() ? "property" : "metric-set");
  }
  if (!options.enabled) return {};
  const auto set = oa::load_chosen_set(options, oa::Options::kUsualSet);
  if (!set) return fail_at("--collector.oa.metric-file", set.error());
  options.loaded = *set;
  return {};
}

}  // namespace

std::span<const Setting> table() {
  static const std::vector<Setting> settings = make_table();
  return settings;
}

Result<Settings> build_settings(const Values& values) {
  Settings settings;
  for (const Setting& setting : table()) {
    std::vector<std::string> texts;
    if (const auto given = values.find(setting.name); given != values.end()) {
      texts = given->second;
    } else if (!setting.default_text.empty()) {
      texts.emplace_back(setting.default_text);
    }
    for (const std::string& text : texts) {
      const auto applied = setting.apply(settings, text);
      if (!applied) return fail_at(fmt::format("--{}", setting.name), applied.error());
    }
  }
  if (settings.demo && !values.contains("series.warmup")) settings.series.warmup = {};
  if (settings.demo && !values.contains("collector.oa")) settings.drm.oa.enabled = true;
  if (settings.sqtt.enabled && !settings.sqtt.decoder_library.empty()) {
    const auto library = File::open(settings.sqtt.decoder_library, Links::follow);
    if (!library) return fail_at("--collector.sqtt.decoder-library", library.error());
  }
  return finish_oa(settings.drm.oa).map([&] { return settings; });
}

}  // namespace accelstat::config
