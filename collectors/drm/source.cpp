#include "collectors/drm/source.hpp"

#include "collectors/drm/fdinfo/collector.hpp"
#include "collectors/drm/jobs/trace_file.hpp"
#include "collectors/drm/npu.hpp"
#include "collectors/drm/oa/attribution.hpp"
#include "collectors/drm/oa/metrics.hpp"
#include "collectors/drm/oa/recording.hpp"
#include "collectors/drm/scanner.hpp"

namespace accelstat::drm {
namespace {

Result<void> add_property(OptionValues& values, std::string_view text) {
  std::string_view value = text.substr(text.starts_with('$') ? 1 : 0);
  const std::string name{take_until(value, '=')};
  const auto number = parse_number(value);
  if (name.empty() || !number) {
    return refuse_text("NAME=NUMBER, such as EuCoresTotalCount=96 or SliceMask=0x1", text);
  }
  if (!values.edit<oa::Options>().properties.emplace(name, *number).second) {
    return fail(Reason::corrupt, "{} is given twice", in_quotes(name));
  }
  return {};
}

constexpr std::array kRows{
    toggle_row<&Options::fdinfo>("collector.fdinfo", "Count each process's busy time on DRM GPUs.",
                                 "record"),
    toggle_row<&Options::jobs>(
        "collector.jobs",
        "Count each thread's submissions to DRM GPUs, from the kernel's tracepoints."),
    toggle_row<&Options::npu>("collector.npu", "Count the busy time of Intel's NPU.", "record"),
    toggle_row<&oa::Options::enabled>(
        "collector.oa",
        "Count cycles and instructions on Intel GPUs. It locks out profilers and keeps the "
        "GPU awake. Under --demo it is on.",
        "record", "false"),
    OptionRow{
        .name = "collector.oa.allow-halving",
        .shape = OptionRow::Shape::yes_no,
        .default_text = "false",
        .help = "Run oa on Ice Lake, Elkhart Lake and Jasper Lake too, although their driver then "
                "switches off half of the GPU.",
        .commands = "record replay",
        .apply = store<parse_switch, &oa::Options::may_halve>},
    OptionRow{.name = "collector.oa.metric-file",
              .placeholder = "FILE",
              .help = "One of Intel's XML files of metric sets. Unless set: the built-in set.",
              .commands = "record replay",
              .apply = store<parse_path, &oa::Options::metric_file>},
    OptionRow{
        .name = "collector.oa.metric-set",
        .placeholder = "NAME",
        .help =
            "The set in that file, by name or GUID. Unless set: ComputeBasic, or for replay the "
            "recorded one.",
        .commands = "record replay",
        .apply = store<parse_text, &oa::Options::metric_set>},
    OptionRow{.name = "collector.oa.property",
              .shape = OptionRow::Shape::list,
              .placeholder = "NAME=VALUE",
              .help = "A property of the GPU for that set's equations, in place of the driver's.",
              .commands = "record replay",
              .apply = add_property},
    OptionRow{.name = "collector.oa.aggregation-period",
              .placeholder = "DURATION",
              .help = "The time over which accelstat_oa_counter is evaluated. Unless set: 10s.",
              .commands = "record replay",
              .apply = store<parse_interval, &oa::Options::aggregation_period>}};

/// Reads the metric file now, so that a bad one is refused with the rest of the settings.
Result<void> check(OptionValues& values) {
  auto& options = values.edit<oa::Options>();
  if (values.get<General>().is_demo && !values.given.contains("collector.oa"))
    options.enabled = true;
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

Result<void> add_context(OptionValues& values, std::string_view text) {
  const std::uint64_t context = parse_number(text).value_or(UINT64_MAX);
  if (context > UINT32_MAX) return refuse_text("an id such as 32 or 0x20", text);
  values.edit<oa::Playback>().contexts.insert(context);
  return {};
}

constexpr std::array kOaFlags{
    OptionRow{.name = "context",
              .shape = OptionRow::Shape::list,
              .placeholder = "ID",
              .help = "In an OA recording, count only this hardware context, such as 32 or 0x20.",
              .apply = add_context},
    OptionRow{
        .name = "runs",
        .shape = OptionRow::Shape::bare,
        .help = "For an OA recording, also list the counters between each two context switches.",
        .apply = store<parse_switch, &oa::Playback::by_context>}};

Result<void> play_oa(const RecordedFiles& recorded, Replayer& replayer) {
  Sink& sink = replayer.sink({recorded.device, "intel", "", "i915", IdSpace::device}, oa::kName);
  const auto take_run = [&](Run run) { replayer.add_run(recorded.device, std::move(run)); };
  const auto played = recorded.open().and_then([&](const File& file) {
    return oa::replay(file, replayer.options().get<oa::Options>(),
                      replayer.flags().get<oa::Playback>(), sink, take_run, replayer.progress());
  });
  if (!played) sink.health().error(played.error());
  return {};
}

Result<void> play_jobs(const RecordedFiles& recorded, Replayer& replayer) {
  const auto sink_of = [&](const std::string& device) -> Sink& {
    return replayer.sink({.id = device, .id_space = IdSpace::recorded}, jobs::kName);
  };
  return recorded.open().and_then([&](const File& file) { return jobs::replay(file, sink_of); });
}

constexpr std::array kFormats{
    FileFormat{
        .extension = ".record", .is_start = oa::is_recording, .flags = kOaFlags, .play = play_oa},
    FileFormat{.extension = ".dat",
               .is_start = jobs::is_trace_file,
               .has_common_extension = true,
               .play = play_jobs}};

void advise(Advisor& device) {
  const std::string_view driver = device.driver();
  if (driver.empty() || driver == "nvidia" || device.has("dpa")) return;
  device.if_off(fdinfo::kName, "each process's busy time");
  if (jobs::has_jobs(driver)) device.if_off(jobs::kName, "each thread's jobs");
  if (driver == npu::kDriver) device.if_off(npu::kName, "the device's busy time");
  if (driver == "i915" || driver == "xe") device.if_off(oa::kName, "cycles and instructions");
}

constexpr std::array kMetrics{&oa::kUnattributedCycles, &oa::kCounter};
constexpr std::array kDrivers{
    PciDriver{"0x8086", "0x03", "sudo modprobe i915  # xe from Lunar Lake on"}};

}  // namespace

constinit const Source kSource{.name = "drm",
                               .is_polled = true,
                               .options = kRows,
                               .metrics = kMetrics,
                               .formats = kFormats,
                               .drivers = kDrivers,
                               .check = check,
                               .wants_scans = is_any_enabled,
                               .scanner = make_scanner<GpuScanner>,
                               .advise = advise};

}  // namespace accelstat::drm
