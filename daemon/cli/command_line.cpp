// The only file that includes CLI11, which is slow to compile.

#include "daemon/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <array>

#include "common/base/parse.hpp"
#include "common/base/text.hpp"
#include "daemon/cli/top_table.hpp"
#include "daemon/system/settings.hpp"
#include "daemon/system/version.hpp"

namespace accelstat::cli {
namespace {

constexpr std::array<std::string_view, 3> kFormats{"table", "json", "prometheus"};

/// The flags of NVIDIA's DPA telemetry sample that are settings of ours.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kSampleFlags{{
    {"pci-addr", "collector.dpa.device"},
    {"counter-type", "collector.dpa.counter-type"},
    {"event-samples", "collector.dpa.event-samples"},
    {"process-id", "collector.dpa.process-id"},
    {"thread-id", "collector.dpa.thread-id"},
}};

/// That sample's short flags, most of which have two letters.
constexpr std::array<std::pair<std::string_view, const char*>, 6> kShortSampleFlags{
    {{"-p", "--pci-addr"},
     {"-rt", "--sample-run-time"},
     {"-ct", "--counter-type"},
     {"-es", "--event-samples"},
     {"-pi", "--process-id"},
     {"-ti", "--thread-id"}}};

/// By control::Verb.
constexpr std::array<const char*, 5> kVerbHelp{
    "Show the state of each device's collectors, and the reason.",
    "Measure again after a stop or a timed pause.",
    "Stop measuring and release the devices, until start.",
    "Clear the hardware's counters, and keep measuring.",
    "Release the devices --for DURATION, or during -- COMMAND..."};

/// Gives each flag a line, with its help below: the names are too long for two columns.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    std::string text = "  " + option->get_name();
    if (!option->get_fnames().empty()) text += ", --" + option->get_fnames().front();
    if (is_positional) {
      text += "...";
    } else if (option->get_items_expected_max() > 0) {
      text += "=" + option->get_type_name();
    }
    std::istringstream words{option->get_description()};
    std::size_t column = kWidth;
    for (std::string word; words >> word; column += word.size() + 1) {
      if (column + word.size() >= kWidth) {
        text += "\n     ";
        column = 5;
      }
      text += " " + word;
    }
    return text + "\n";
  }

 private:
  static constexpr std::size_t kWidth = 80;
};

/// A flag that takes one value each time that it is given.
CLI::Option* add_value_flag(CLI::App& app, std::string_view name, std::string_view placeholder,
                            const std::string& help) {
  return app.add_option(fmt::format("--{}", name))
      ->description(help)
      ->type_name(std::string{placeholder})
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_setting(CLI::App& app, const OptionRow& setting) {
  std::string help{setting.help};
  if (setting.is_repeatable()) help += " Repeatable.";
  if (!setting.default_text.empty()) help += fmt::format(" (default: {})", setting.default_text);
  if (setting.shape == OptionRow::Shape::bare) {
    app.add_flag(fmt::format("--{}", setting.name))->description(help);
  } else if (setting.is_switch()) {
    app.add_flag(fmt::format("--{0},!--no-{0}", setting.name))->description(help);
  } else {
    add_value_flag(app, setting.name, setting.placeholder, help);
  }
}

const std::vector<std::string>& given(const CLI::App& app, std::string_view name) {
  return app.get_option(fmt::format("--{}", name))->results();
}

/// The last value of a flag, if it was given.
std::optional<std::string> last(const CLI::App& app, std::string_view name) {
  const auto& texts = given(app, name);
  return texts.empty() ? std::nullopt : std::optional{texts.back()};
}

/// What the sources add to the command line.
struct Tables {
  explicit Tables(Sources sources) : settings(schema_of(sources).rows) {
    for (const auto& [flag, name] : kSampleFlags) {
      const auto row = std::ranges::find(settings, name, &OptionRow::name);
      if (row != settings.end()) sample_flags.emplace_back(flag, *row);
    }
    for (const Source* source : sources) {
      for (const FileFormat& format : source->formats)
        std::ranges::copy(format.flags, std::back_inserter(replay.rows));
    }
  }

  /// Whether a command reads one of the daemon's flags.
  [[nodiscard]] bool has_use_for(std::string_view command, std::string_view flag) const {
    if (command == "doctor" || command == "copy-probes") return command == "doctor";
    if (flag == "config.file" || flag == "runtime.directory" || flag == "control.socket")
      return command != "replay";
    const auto row = std::ranges::find(settings, flag, &OptionRow::name);
    return row != settings.end() && std::ranges::count(words_of(row->commands), command) > 0;
  }

  /// For a command that measures: the collectors that it has no use for are off.
  void switch_off_others(std::string_view command, config::Values& flags) const {
    for (const OptionRow& row : settings) {
      if (row.shape == OptionRow::Shape::toggle && !has_use_for(command, row.name))
        flags[row.name] = {"false"};
    }
  }

  std::vector<OptionRow> settings;
  std::vector<std::pair<std::string_view, OptionRow>> sample_flags;
  config::Schema replay;
};

/// The settings' flags may stand on either side of a command.
CLI::App& add_command(CLI::App& app, std::string_view name, const std::string& help,
                      const std::string& formats) {
  CLI::App& command = *app.add_subcommand(std::string{name}, help)->fallthrough();
  add_value_flag(command, "format", "FORMAT", "table (the default)" + formats);
  return command;
}

void add_arguments(CLI::App& command, const std::string& name, const std::string& help) {
  command.add_option(name)->description(help)->expected(0, -1)->allow_extra_args();
}

/// The shells' completions read these too.
void list_daemons_flags(const Tables& tables, CLI::App& command) {
  std::vector<std::string_view> names{"config.file"};
  for (const OptionRow& setting : tables.settings) names.push_back(setting.name);
  std::string lines;
  for (const std::string_view name : names) {
    if (tables.has_use_for(command.get_name(), name)) lines += fmt::format("\n  --{}", name);
  }
  if (!lines.empty())
    command.footer("It also takes these flags, which accelstat --help explains:" + lines);
}

void add_looking_commands(CLI::App& app) {
  CLI::App& top = *app.add_subcommand("top", "Show who uses each device now.")->fallthrough();
  add_value_flag(top, "sort", "FIGURE",
                 "busy (the default), memory, cycles, instructions, ipc or executions.");
  add_value_flag(top, "filter", "TEXT",
                 "Show only rows whose device, id, name or workload contains this.");
  app.add_subcommand("doctor", "Say what can be measured here, and how to get the rest.")
      ->fallthrough();
}

void add_commands(const Tables& tables, CLI::App& app) {
  for (std::size_t verb = 0; verb < kVerbHelp.size(); ++verb) {
    CLI::App& command =
        add_command(app, control::kVerbNames.at(verb), kVerbHelp.at(verb), " or json.");
    add_arguments(command, "DEVICE",
                  "A name from status, a PCI address in any usual form, or a GPU's UUID. With "
                  "none, all devices.");
    add_value_flag(command, "vendor", "NAME", "Only this vendor's devices: nvidia, amd or intel.");
    add_value_flag(command, "collector", "NAME", "Only this collector.");
  }
  add_value_flag(*app.get_subcommand("pause"), "for", "DURATION",
                 "How long. With a command too, whichever ends first.");

  for (const char* name : {"stop", "pause"})
    add_value_flag(*app.get_subcommand(name), "reason", "TEXT",
                   "A reason, which status and the log show. Every user can read it.");
  add_looking_commands(app);

  CLI::App& stat = add_command(app, "stat", "Measure the DPA for a while, with no daemon.",
                               ", json or prometheus.");
  add_value_flag(stat, "for", "DURATION", "How long to measure. (default: 2s)");
  add_value_flag(stat, "sample-run-time", "MILLISECONDS",
                 "How long to measure, as in NVIDIA's sample. For short: -rt.");
  for (const auto& [flag, row] : tables.sample_flags) {
    const auto* brief = std::ranges::find(kShortSampleFlags, flag, [](const auto& each) {
      return std::string_view{each.second}.substr(2);
    });
    add_value_flag(stat, flag, row.placeholder,
                   fmt::format("{} For short: {}.", row.help, brief->first));
  }

  CLI::App& record =
      add_command(app, "record", "Save what the drivers answer, to replay it elsewhere.",
                  ", json or prometheus.");
  add_value_flag(record, "output,-o", "DIR", "A new or empty folder to save it in; -o for short.");
  record.add_flag("--anonymous")
      ->description("Replace the names of processes, users and workloads.");
  add_value_flag(record, "for", "DURATION", "How long to record. (default: 30s)");

  CLI::App& replay =
      add_command(app, "replay", "Print the totals of recorded files.", ", json or prometheus.");
  add_arguments(
      replay, "PATH",
      "A file from rocprofv3, i915-perf-recorder or trace-cmd, the text of ftrace, a folder from "
      "record, or a folder to search.");
  add_value_flag(replay, "timeline", "FILE", "Also write a timeline there, for Perfetto to open.");
  for (const OptionRow& row : tables.replay.rows) add_setting(replay, row);

  CLI::App& copy = *app.add_subcommand("copy-probes", "Copy the ROCm and CUDA probes to a folder.");
  add_arguments(copy, "DIR", "The folder, which is created if it does not exist.");
  for (CLI::App* command : app.get_subcommands({})) list_daemons_flags(tables, *command);
  app.require_subcommand(0, 1);
}

/// Names the first argument that is not known, or flag that has no value.
Result<void> check_arguments(const CLI::App& app, const CLI::App& command) {
  std::vector<std::string> known;
  for (const CLI::App* part : {&command, &app}) {
    for (const CLI::Option* option : part->get_options()) {
      // CLI11 takes the next argument for a flag's value even if that is another flag.
      if (std::ranges::any_of(option->results(),
                              [](const std::string& text) { return text.starts_with("--"); })) {
        return fail(Reason::corrupt, "{} has no value", option->get_name());
      }
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  }
  const std::vector<std::string> extras = app.remaining(true);
  if (extras.empty()) return {};
  const std::string flag = extras.front().substr(0, extras.front().find('='));
  if (flag.starts_with('-')) {
    const std::string likeliest = nearest(flag, known);
    if (!is_slip_for(flag, likeliest))
      return fail(Reason::corrupt, "unknown flag {}; see accelstat{} --help", flag,
                  &command == &app ? "" : " " + command.get_name());
    return fail(Reason::corrupt, "unknown flag {}; did you mean {}?", flag, likeliest);
  }
  return fail(Reason::corrupt, "unknown command {}; see accelstat --help",
              in_quotes(extras.front()));
}

/// `stop --collector.oa`, a slip for `--collector oa`, must not stop everything.
Result<void> check_flags_have_use(const Tables& tables, const CLI::App& app,
                                  const std::string& command) {
  for (const CLI::Option* flag : app.parse_order()) {
    const std::string& name = flag->get_single_name();
    if (tables.has_use_for(command, name)) continue;
    return fail(Reason::corrupt, "--{0} is for the daemon, not for {1}; see accelstat {1} --help",
                name, command);
  }
  return {};
}

void add_values(config::Values& flags, const OptionRow& setting,
                const std::vector<std::string>& texts) {
  if (!texts.empty()) {
    flags[setting.name] = setting.is_repeatable() ? texts : std::vector{texts.back()};
  }
}

Result<Format> format_of(const CLI::App& command, std::size_t choices) {
  const auto format =
      parse_choice(last(command, "format").value_or("table"), std::span{kFormats}.first(choices));
  if (!format) return fail_at("--format", format.error());
  return static_cast<Format>(*format);
}

/// Absent if the flag is.
Result<std::optional<Duration>> duration_of(const CLI::App& command) {
  const auto text = last(command, "for");
  if (!text) return std::nullopt;
  const auto duration = parse_interval(*text);
  if (!duration) return fail_at("--for", duration.error());
  return *duration;
}

Result<Command> replay_command(const Tables& tables, const CLI::App& replay,
                               std::vector<std::string> paths) {
  config::Values texts;
  for (const OptionRow& row : tables.replay.rows) add_values(texts, row, given(replay, row.name));
  const auto flags = tables.replay.parse(texts);
  if (!flags) return Failure{flags.error()};
  const auto& before = replay.get_option("PATH")->results();
  paths.insert(paths.begin(), before.begin(), before.end());
  if (paths.empty()) return fail(Reason::corrupt, "replay needs at least one file or folder");
  return format_of(replay, 3).map([&](Format format) -> Command {
    return ReplayCommand{
        {paths.begin(), paths.end()}, format, *flags, last(replay, "timeline").value_or("")};
  });
}

Result<Command> top_command(const CLI::App& top) {
  const auto sort = parse_choice(last(top, "sort").value_or("busy"), kTopFigures);
  if (!sort) return fail_at("--sort", sort.error());
  return TopCommand{*sort, last(top, "filter").value_or("")};
}

Result<Command> copy_command(const CLI::App& copy) {
  const auto& folders = copy.get_option("DIR")->results();
  if (folders.size() != 1 || folders[0].empty())
    return fail(Reason::corrupt, "copy-probes needs one folder");
  return CopyProbesCommand{folders[0]};
}

Result<Command> stat_command(const Tables& tables, const CLI::App& stat, config::Values& flags) {
  tables.switch_off_others("stat", flags);
  flags["collector.dpa"] = {"true"};
  for (const auto& [flag, row] : tables.sample_flags) {
    OptionValues checked;
    for (const std::string& text : given(stat, flag)) {
      const auto applied = row.apply(checked, text);
      if (!applied) return fail_at(fmt::format("--{}", flag), applied.error());
    }
    add_values(flags, row, given(stat, flag));
  }
  const auto milliseconds =
      parse_count(last(stat, "sample-run-time").value_or("2000"), 0, UINT32_MAX);
  if (!milliseconds) return fail_at("--sample-run-time", milliseconds.error());
  const auto duration = duration_of(stat);
  if (!duration) return Failure{duration.error()};
  return format_of(stat, 3).map([&](Format format) -> Command {
    return StatCommand{duration->value_or(std::chrono::milliseconds{*milliseconds}), format};
  });
}

Result<Command> record_command(const Tables& tables, const CLI::App& record,
                               config::Values& flags) {
  const std::string folder = last(record, "output").value_or("");
  if (folder.empty()) return fail(Reason::corrupt, "record needs -o DIR");
  tables.switch_off_others("record", flags);
  flags.try_emplace("collector.oa", 1, "true");
  const auto duration = duration_of(record);
  if (!duration) return Failure{duration.error()};
  return format_of(record, 3).map([&](Format format) -> Command {
    return RecordCommand{folder, duration->value_or(std::chrono::seconds{30}), format,
                         last(record, "anonymous").has_value()};
  });
}

Result<Command> control_command(const CLI::App& command, const std::vector<std::string>& program) {
  const auto verb =
      static_cast<control::Verb>(parse_choice(command.get_name(), control::kVerbNames).value());
  control::Request request{verb, command.get_option("DEVICE")->results(),
                           last(command, "collector").value_or("")};
  request.vendor = last(command, "vendor").value_or("");
  // A script's unset variable must not mean all devices.
  for (const char* flag : {"vendor", "collector"}) {
    if (last(command, flag) == "") return fail(Reason::corrupt, "--{} has no value", flag);
  }
  if (verb == control::Verb::stop || verb == control::Verb::pause)
    request.reason = last(command, "reason").value_or("");
  if (request.reason.size() > control::kLongestReason)
    return fail(Reason::corrupt, "--reason may have {} bytes at most", control::kLongestReason);
  if (verb == control::Verb::pause) {
    const auto duration = duration_of(command);
    if (!duration) return Failure{duration.error()};
    request.duration = *duration;
    request.hold = !program.empty();
    if (!request.duration && !request.hold) {
      return fail(Reason::corrupt, "pause needs --for DURATION, or -- COMMAND");
    }
  }
  return format_of(command, 2).map([&](Format format) -> Command {
    return ControlCommand{request, format, program};
  });
}

void spell_out_short_flags(std::vector<std::string>& arguments) {
  for (std::string& argument : std::span{std::ranges::find(arguments, "stat"), arguments.end()}) {
    for (const auto& [brief, whole] : kShortSampleFlags) {
      if (argument.substr(0, argument.find('=')) == brief) argument.replace(0, brief.size(), whole);
    }
  }
}

/// `rest` is what follows "--".
Result<CommandLine> interpret(const Tables& tables, const CLI::App& app,
                              const std::vector<std::string>& rest) {
  const CLI::App& chosen = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  if (auto checked = check_arguments(app, chosen); !checked) return Failure{checked.error()};
  if (last(app, "version")) {
    return CommandLine{PrintCommand{fmt::format("accelstat {}\n", version())}};
  }
  const std::string& name = chosen.get_name();
  if (!rest.empty() && name != "pause" && name != "replay") {
    return fail(Reason::corrupt, "only pause and replay take arguments after --");
  }

  config::Values flags;
  for (const OptionRow& setting : tables.settings) {
    add_values(flags, setting, given(app, setting.name));
  }
  const bool check_only = last(app, "config.check").has_value();
  const auto command = [&]() -> Result<Command> {
    if (&chosen == &app) return DaemonCommand{check_only};
    if (check_only) return fail(Reason::corrupt, "--config.check does not go with {}", name);
    if (auto used = check_flags_have_use(tables, app, name); !used) return Failure{used.error()};
    if (name == "replay") return replay_command(tables, chosen, rest);
    if (name == "record") return record_command(tables, chosen, flags);
    if (name == "top") return top_command(chosen);
    if (name == "doctor") return DoctorCommand{};
    if (name == "copy-probes") return copy_command(chosen);
    return name == "stat" ? stat_command(tables, chosen, flags) : control_command(chosen, rest);
  }();
  if (!command) return Failure{command.error()};
  return CommandLine{*command, last(app, "config.file").value_or(""), flags};
}

}  // namespace

Result<CommandLine> parse_command_line(Sources sources, std::span<const char* const> arguments) {
  std::vector<std::string> ours{arguments.begin(),
                                std::ranges::find(arguments, std::string_view{"--"})};
  spell_out_short_flags(ours);
  const auto rest = arguments.subspan(std::min(ours.size() + 1, arguments.size()));
  for (const std::string_view argument : ours) {
    // CLI11 would take the next argument for its value.
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      return fail(Reason::corrupt, "{} has no value", argument.substr(0, argument.size() - 1));
    }
  }

  const Tables tables{sources};
  CLI::App app{"Tells Prometheus which process, pod and job used each accelerator.", "accelstat"};
  app.formatter(std::make_shared<HelpFormatter>());
  app.allow_extras();
  app.set_help_flag("-h,--help", "Print this help.");
  app.add_flag("--version")->description("Print the version.");
  add_value_flag(app, "config.file", "FILE",
                 "YAML file of settings. A flag replaces the file's value.");
  app.add_flag("--config.check")->description("Check the file and the flags, then exit.");
  for (const OptionRow& setting : tables.settings) add_setting(app, setting);
  add_commands(tables, app);

  try {
    app.parse(
        std::vector<std::string>{ours.rbegin(), ours.rend() - 1});  // CLI11 takes the last first
  } catch (const CLI::CallForHelp&) {
    return CommandLine{PrintCommand{app.help()}};
  } catch (const CLI::ParseError& error) {
    return fail(Reason::corrupt, "{}; see accelstat --help", error.what());
  }
  return interpret(tables, app, {rest.begin(), rest.end()});
}

}  // namespace accelstat::cli
