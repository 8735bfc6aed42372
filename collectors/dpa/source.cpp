#include "collectors/dpa/source.hpp"

#include "collectors/dpa/reader.hpp"
#include "collectors/dpa/scanner.hpp"
#include "collectors/dpa/tape_player.hpp"
#include "collectors/host/sysfs/pci_address.hpp"

namespace accelstat::dpa {
namespace {

Result<void> add_device(OptionValues& values, std::string_view text) {
  const auto address = parse_pci_address(text);
  if (!address) return refuse_text("a PCI address such as 03:00.0 or 0000:03:00.0", text);
  std::vector<std::string>& devices = values.edit<Options>().devices;
  if (std::ranges::count(devices, *address) == 0) devices.push_back(*address);
  return {};
}

Result<std::uint32_t> parse_dpa_id(std::string_view text) {
  const auto id = parse_number(text);
  // All ones is how the card is asked for every id.
  if (id && *id < UINT32_MAX) return static_cast<std::uint32_t>(*id);
  return refuse_text("an id such as 12 or 0xc; leave it out for all", text);
}

/// By its name, or by DOCA's number for it.
Result<CounterType> parse_counter_type(std::string_view text) {
  const auto index = parse_count(text, 0, 1).or_else([&](const Error&) {
    return parse_choice(text, kCounterTypeNames);
  });
  return index.map([](std::size_t number) { return static_cast<CounterType>(number); });
}

/// From `NAME:LABEL=VALUE`.
Result<void> add_workload_label(OptionValues& values, std::string_view text) {
  static const std::map<std::string_view, std::string Workload::*> labels{
      {"namespace", &Workload::pod_namespace},
      {"pod", &Workload::pod},
      {"container", &Workload::container},
      {"unit", &Workload::unit},
      {"slurm_job_id", &Workload::slurm_job_id}};
  for (const auto& [label, field] : labels) {
    const std::size_t at = text.find(fmt::format(":{}=", label));
    if (at == std::string_view::npos) continue;
    const std::string name{text.substr(0, at)};
    if (name.size() > sizeof(Name)) {
      return refuse_text("a process name as the card gives it, of at most 17 bytes", name);
    }
    std::string& value = values.edit<Options>().workloads[name].*field;
    if (!value.empty()) {
      return fail(Reason::corrupt, "{} of {} is given twice", label, in_quotes(name));
    }
    value = text.substr(at + label.size() + 2);
    if (!value.empty()) return {};
  }
  return refuse_text(
      "a process name with a value for one of namespace, pod, container, unit or slurm_job_id",
      text);
}

bool has_idle_event_samples(const OptionValues& values) {
  const Counting& counting = values.get<Options>().counting;
  return counting.event_samples != 0 && counting.type != CounterType::event_tracer;
}

bool has_idle_rearming(const OptionValues& values) {
  const Counting& counting = values.get<Options>().counting;
  return counting.rearm_for_new_threads && counting.type != CounterType::cumulative;
}

constexpr std::array kRows{
    toggle_row<&Options::enabled>(
        "collector.dpa", "Count the DPA threads of NVIDIA BlueField and ConnectX cards.", "record"),
    OptionRow{.name = "collector.dpa.device",
              .shape = OptionRow::Shape::list,
              .placeholder = "PCI-ADDRESS",
              .help = "Card to count, such as 03:00.0. Unless set: every capable one.",
              .commands = "stat record",
              .apply = add_device},
    OptionRow{.name = "collector.dpa.process-id",
              .placeholder = "ID",
              .help = "The only DPA process to arm and count: decimal, or hexadecimal after 0x.",
              .commands = "stat record",
              .apply = store<parse_dpa_id, &Options::counting, &Counting::process>},
    OptionRow{.name = "collector.dpa.thread-id",
              .placeholder = "ID",
              .help = "The only DPA thread to count.",
              .commands = "stat record",
              .apply = store<parse_dpa_id, &Options::counting, &Counting::thread>},
    OptionRow{
        .name = "collector.dpa.counter-type",
        .placeholder = "TYPE",
        .default_text = "cumulative",
        .help = "cumulative (0), which is exact, or event-tracer (1), which times each execution.",
        .commands = "stat record",
        .apply = store<parse_counter_type, &Options::counting, &Counting::type>},
    OptionRow{
        .name = "collector.dpa.event-samples",
        .placeholder = "COUNT",
        .default_text = "0",
        .help = "Records in each process's tracer buffer, two for an execution. 0 keeps the card's "
                "own number.",
        .commands = "stat record",
        .apply = store<parse_count_in<0, kMostEventSamples>, &Options::counting,
                       &Counting::event_samples>,
        .depends = {"collector.dpa.counter-type", "event-tracer", has_idle_event_samples}},
    OptionRow{
        .name = "collector.dpa.rearm-for-new-threads",
        .shape = OptionRow::Shape::yes_no,
        .default_text = "false",
        .help = "Stop and start a process's cumulative counters when it gains a thread, for cards "
                "that would miss it.",
        .commands = "stat record",
        .apply = store<parse_switch, &Options::counting, &Counting::rearm_for_new_threads>,
        .depends = {"collector.dpa.counter-type", "cumulative", has_idle_rearming}},
    OptionRow{.name = "collector.dpa.workloads",
              .shape = OptionRow::Shape::map,
              .placeholder = "NAME:LABEL=VALUE",
              .help = "A workload label for the DPA processes of one name.",
              .commands = "stat record",
              .apply = add_workload_label}};

bool is_enabled(const OptionValues& values) { return values.get<Options>().enabled; }

std::unique_ptr<Scanner> make_card_scanner(const Host& /*host*/) {
  return std::make_unique<CardScanner>();
}

Result<void> play_tape(const RecordedFiles& recorded, Replayer& replayer) {
  Sink& sink = replayer.sink({recorded.device, "nvidia", "", "", IdSpace::device}, kName);
  const auto played = recorded.open().and_then(
      [&](const File& file) { return replay(file, sink, replayer.progress()); });
  if (!played) sink.health().error(played.error());
  return {};
}

constexpr std::array kMetrics{&kExecutionTimes};
constexpr std::array kFormats{
    FileFormat{.extension = ".dpa", .is_start = is_tape, .play = play_tape}};

}  // namespace

constinit const Source kSource{.name = kName,
                               .devices = "DPA cards",
                               .options = kRows,
                               .metrics = kMetrics,
                               .formats = kFormats,
                               .wants_scans = is_enabled,
                               .scanner = make_card_scanner};

}  // namespace accelstat::dpa
