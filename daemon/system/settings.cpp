#include "daemon/system/settings.hpp"

#include <algorithm>
#include "common/base/text.hpp"

namespace accelstat {
namespace {

constexpr std::array<std::string_view, 2> kLogFormats{"logfmt", "json"};

Result<std::string> parse_telemetry_path(std::string_view text) {
  // What a client sends unescaped, and what needs no escaping in the landing page.
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/-._~";
  if (!text.starts_with('/') || text.starts_with("//") || text.starts_with("/-/") ||
      text.find_first_not_of(kAllowed) != std::string_view::npos) {
    return refuse_text("a path such as /metrics, of letters, digits and /-._~ and not under /-/",
                       text);
  }
  return std::string{text};
}

Result<void> add_listen_address(OptionValues& values, std::string_view text) {
  return parse_listen_address(text).map([&](const ListenAddress& address) {
    auto& addresses = values.edit<Settings>().listen_addresses;
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  });
}

Result<std::uint64_t> parse_timeline_size(std::string_view text) {
  auto bytes = parse_bytes(text);
  if (bytes && *bytes < timeline::Options::kLeastFileBytes)
    return fail(Reason::corrupt, "must be at least 16KiB");
  return bytes;
}

template <auto kField>
bool lacks_timeline_for(const OptionValues& values) {
  const timeline::Options& timeline = values.get<Settings>().timeline;
  return timeline.path.empty() && timeline.*kField != timeline::Options{}.*kField;
}

constexpr std::array kOwnRows{
    OptionRow{.name = "web.listen-address",
              .shape = OptionRow::Shape::list,
              .placeholder = "[HOST]:PORT",
              .default_text = ":10098",
              .help = "Address to serve on. Port 0 picks a free one, which the log gives.",
              .needs_restart = true,
              .apply = add_listen_address},
    OptionRow{.name = "web.telemetry-path",
              .placeholder = "PATH",
              .default_text = "/metrics",
              .help = "URL path at which the metrics are served.",
              .apply = store<parse_telemetry_path, &Settings::telemetry_path>},
    OptionRow{.name = "web.config.file",
              .placeholder = "FILE",
              .help = "TLS, passwords and headers, in the form that node_exporter takes. Edits to "
                      "that file apply at once.",
              .needs_restart = true,
              .apply = store<parse_path, &Settings::web_config_file>},
    OptionRow{
        .name = "web.systemd-socket",
        .shape = OptionRow::Shape::yes_no,
        .default_text = "false",
        .help =
            "Fail unless systemd passes a socket. A socket from systemd always replaces the listen "
            "addresses.",
        .needs_restart = true,
        .apply = store<parse_switch, &Settings::systemd_socket>},
    OptionRow{.name = "log.level",
              .placeholder = "LEVEL",
              .default_text = "info",
              .help = "Lowest severity to log: debug, info, warn or error.",
              .commands = "record",
              .apply = store<parse_one_of<kLogLevelNames>, &Settings::log_level>},
    OptionRow{.name = "log.format",
              .placeholder = "FORMAT",
              .default_text = "logfmt",
              .help = "Form of the log on standard error: logfmt or json.",
              .commands = "record",
              .apply = store<parse_one_of<kLogFormats>, &Settings::log_format>},
    OptionRow{
        .name = "runtime.directory",
        .placeholder = "DIR",
        .help =
            "Folder for the lock and the sockets. Unless set: $RUNTIME_DIRECTORY, else "
            "/run/accelstat for root, else $XDG_RUNTIME_DIR/accelstat, else /tmp/accelstat-UID.",
        .needs_restart = true,
        .apply = store<parse_path, &Settings::runtime_directory>},
    OptionRow{.name = "control.socket",
              .placeholder = "PATH",
              .help =
                  "Socket through which commands reach the daemon. Unless set: control.sock in the "
                  "runtime directory.",
              .needs_restart = true,
              .apply = store<parse_path, &Settings::control_socket>},
    OptionRow{.name = "control.group",
              .placeholder = "GROUP",
              .help = "Group, by name or number, whose members may also stop, start and pause.",
              .needs_restart = true,
              .apply = store<parse_text, &Settings::control_group>},
    OptionRow{.name = "probe.socket",
              .placeholder = "PATH",
              .help = "Socket for the probes in workloads, open to every user. Unless set: "
                      "probes/probe.sock in the runtime directory.",
              .needs_restart = true,
              .commands = "record",
              .apply = store<parse_path, &Settings::probe_socket>},
    OptionRow{.name = "poll.interval",
              .placeholder = "DURATION",
              .default_text = "1s",
              .help = "How often each device is read.",
              .commands = "record",
              .apply = store<parse_interval, &General::poll_interval>},
    OptionRow{
        .name = "series.limit",
        .placeholder = "COUNT",
        .default_text = "20000",
        .help = "Maximum number of workload, process and thread series for each device.",
        .apply =
            store<parse_count_in<1, 1'000'000'000>, &Settings::series, &SeriesSettings::limit>},
    OptionRow{
        .name = "series.finest-level",
        .placeholder = "LEVEL",
        .default_text = "thread",
        .help = "Finest level to publish: device, workload, process or thread.",
        .apply =
            store<parse_one_of<kLevelNames>, &Settings::series, &SeriesSettings::finest_level>},
    OptionRow{
        .name = "series.linger",
        .placeholder = "DURATION",
        .default_text = "5m",
        .help = "How long a series stays after its owner ends. Workloads stay at least an hour.",
        .apply = store<parse_duration, &Settings::series, &SeriesSettings::linger>},
    OptionRow{.name = "series.warmup",
              .placeholder = "DURATION",
              .default_text = "1m",
              .help = "How long a new workload series shows 0. Under --demo the default is 0.",
              .apply = store<parse_duration, &Settings::series, &SeriesSettings::warmup>},
    OptionRow{
        .name = "timeline.file",
        .placeholder = "FILE",
        .help = "Write a timeline for Perfetto: submissions, kernels, ranges and DPA executions.",
        .needs_restart = true,
        .apply = store<parse_path, &Settings::timeline, &timeline::Options::path>},
    OptionRow{
        .name = "timeline.file-size",
        .placeholder = "BYTES",
        .default_text = "64MiB",
        .help = "The size at which a timeline's next file begins.",
        .needs_restart = true,
        .apply = store<parse_timeline_size, &Settings::timeline, &timeline::Options::file_bytes>,
        .depends = {"timeline.file", "set", lacks_timeline_for<&timeline::Options::file_bytes>}},
    OptionRow{.name = "timeline.files",
              .placeholder = "COUNT",
              .default_text = "8",
              .help = "How many of a timeline's files are kept.",
              .needs_restart = true,
              .apply = store<parse_count_in<1, timeline::Options::kMostFiles>, &Settings::timeline,
                             &timeline::Options::files>,
              .depends = {"timeline.file", "set", lacks_timeline_for<&timeline::Options::files>}},
    OptionRow{
        .name = "timeline.flush-every",
        .placeholder = "COUNT",
        .default_text = "5500",
        .help = "A timeline is written after this many events, and once a second.",
        .needs_restart = true,
        .apply = store<parse_count_in<1, timeline::Options::kMostBetweenFlushes>,
                       &Settings::timeline, &timeline::Options::flush_every>,
        .depends = {"timeline.file", "set", lacks_timeline_for<&timeline::Options::flush_every>}},
    OptionRow{.name = "path.procfs",
              .placeholder = "DIR",
              .default_text = "/proc",
              .help = "Where the host's /proc is mounted.",
              .needs_restart = true,
              .commands = "record",
              .apply = store<parse_path, &Settings::procfs>},
    OptionRow{.name = "path.sysfs",
              .placeholder = "DIR",
              .default_text = "/sys",
              .help = "Where the host's /sys is mounted.",
              .needs_restart = true,
              .commands = "record",
              .apply = store<parse_path, &Settings::sysfs>},
    OptionRow{.name = "path.rootfs",
              .placeholder = "DIR",
              .default_text = "/",
              .help = "Where the host's root is mounted.",
              .needs_restart = true,
              .commands = "record",
              .apply = store<parse_path, &Settings::rootfs>}};

/// Figures that the collectors of several sources give.
constexpr std::array kFigureRows{
    toggle_row<&General::measures_energy>("collector.energy",
                                          "Measure each GPU's energy, and share it by usage."),
    toggle_row<&General::names_kernels>(
        "collector.kernel-names",
        "Count the probes' kernels by name. It applies to workloads that start afterwards.",
        "replay", "false"),
    toggle_row<&General::measures_memory>(
        "collector.memory", "Measure the memory that each GPU, workload and process holds."),
    toggle_row<&General::measures_vitals>(
        "collector.vitals", "Measure each GPU's temperature, clock, throttling and faults.")};

/// Of collector.oa.metric-set, collector.oa.
std::string_view section_of(const OptionRow& row) {
  return row.name.substr(0, row.name.find('.', row.name.find('.') + 1));
}

}  // namespace

Result<ListenAddress> parse_listen_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const auto port = parse_count(text.substr(colon + 1), 0, 65535);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || !port ||
      host.find_first_of(bracketed ? "[]/ " : "[]/ :") != std::string_view::npos) {
    return refuse_text("an address such as :10098, 127.0.0.1:10098 or [::1]:10098", text);
  }
  return ListenAddress{std::string{host}, static_cast<std::uint16_t>(*port)};
}

config::Schema schema_of(Sources sources) {
  std::vector<OptionRow> rows{kOwnRows.begin(), kOwnRows.end()};
  std::multimap<std::string_view, OptionRow> by_section;
  for (const OptionRow& row : kFigureRows) by_section.emplace(row.name, row);
  for (const Source* source : sources) {
    for (const OptionRow& row : source->options) by_section.emplace(section_of(row), row);
  }
  for (const auto& [section, row] : by_section) rows.push_back(row);

  return {std::move(rows), [sources](OptionValues& values) -> Result<void> {
            for (const Source* source : sources) {
              if (source->check == nullptr) continue;
              if (auto checked = source->check(values); !checked) return checked;
            }
            return {};
          }};
}

Settings settings_of(Sources sources, const OptionValues& options) {
  Settings settings = options.get<Settings>();
  settings.poll_interval = options.get<General>().poll_interval;
  settings.demo = options.get<General>().is_demo;
  if (settings.demo && !options.given.contains("series.warmup")) settings.series.warmup = {};
  settings.sources = sources;
  settings.options = options;
  return settings;
}

}  // namespace accelstat
