// The only file that includes CLI11, which is slow to compile.

#include "daemon/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <array>

#include "base/text.hpp"
#include "config/parse.hpp"
#include "daemon/version.hpp"

namespace accelstat::cli {
namespace {

using config::Setting;

constexpr std::array<std::string_view, 3> kFormats{"table", "json", "prometheus"};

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

void add_setting(CLI::App& app, const Setting& setting) {
  std::string help{setting.help};
  if (setting.shape == Setting::Shape::list) help += " Repeatable.";
  if (!setting.default_text.empty()) help += fmt::format(" (default: {})", setting.default_text);
  if (setting.shape == Setting::Shape::toggle) {
    app.add_flag(fmt::format("--{0},!--no-{0}", setting.name))->description(help);
  } else {
    add_value_flag(app, setting.name, setting.placeholder, help);
  }
}

const std::vector<std::string>& given(const CLI::App& app, std::string_view name) {
  return app.get_option(fmt::format("--{}", name))->results();
}

/// CLI11 takes the next argument for a flag's value even if that is another flag.
Result<void> check_values(const CLI::App& app) {
  for (const CLI::Option* option : app.parse_order()) {
    const auto is_flag = [](const std::string& value) { return value.starts_with("--"); };
    if (std::ranges::any_of(option->results(), is_flag)) {
      return fail(Reason::corrupt, "{} has no value", option->get_name());
    }
  }
  return {};
}

/// Names the first argument that `app` does not know, if there is one.
Result<void> check_extras(const CLI::App& app) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return {};
  const std::string word = extras.front().substr(0, extras.front().find('='));
  const bool is_flag = word.starts_with('-');
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  if (is_flag) {
    return fail(Reason::corrupt, "unknown flag {}; did you mean {}?", word, nearest(word, known));
  }
  return fail(Reason::corrupt, "unknown command {}; see accelstat --help",
              in_quotes(extras.front()));
}

Result<Command> daemon_command(const CLI::App& app) {
  DaemonCommand command;
  if (const auto& files = given(app, "config.file"); !files.empty())
    command.config_file = files.back();
  command.check_only = !given(app, "config.check").empty();
  for (const Setting& setting : config::table()) {
    const auto& texts = given(app, setting.name);
    if (texts.empty()) continue;
    command.flags[setting.name] =
        setting.shape == Setting::Shape::list ? texts : std::vector{texts.back()};
  }
  return command;
}

Result<Command> replay_command(const CLI::App& app, const CLI::App& replay) {
  if (!app.parse_order().empty()) {
    return fail(Reason::corrupt, "{} is for the daemon, not for replay",
                app.parse_order().front()->get_name());
  }
  const auto& paths = replay.get_option("PATH")->results();
  if (paths.empty()) return fail(Reason::corrupt, "replay needs at least one file or folder");
  const auto& formats = given(replay, "format");
  const auto format =
      config::parse_choice(formats.empty() ? kFormats[0] : formats.back(), kFormats);
  if (!format) return fail_at("--format", format.error());
  return ReplayCommand{{paths.begin(), paths.end()}, static_cast<Format>(*format)};
}

}  // namespace

Result<Command> parse_command_line(std::span<const char* const> arguments) {
  for (const std::string_view argument : arguments) {
    // CLI11 would take the next argument for its value.
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      return fail(Reason::corrupt, "{} has no value", argument.substr(0, argument.size() - 1));
    }
  }

  CLI::App app{"Tells Prometheus which process and thread used each accelerator.", "accelstat"};
  app.formatter(std::make_shared<HelpFormatter>());
  app.allow_extras();
  app.set_help_flag("-h,--help", "Print this help.");
  app.add_flag("--version")->description("Print the version.");
  add_value_flag(app, "config.file", "FILE",
                 "YAML file of settings. A flag replaces the file's value.");
  app.add_flag("--config.check")->description("Check the file and the flags, then exit.");
  for (const Setting& setting : config::table()) add_setting(app, setting);

  CLI::App& replay = *app.add_subcommand("replay", "Print the totals of recorded traces.");
  replay.add_option("PATH")
      ->description("A trace, or a folder to search for .att files.")
      ->expected(0, -1)
      ->allow_extra_args();
  add_value_flag(replay, "format", "FORMAT", "table (the default), json or prometheus.");

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return PrintCommand{app.help()};
  } catch (const CLI::ParseError& error) {
    return fail(Reason::corrupt, "{}; see accelstat --help", error.what());
  }
  return check_values(app)
      .and_then([&] { return check_extras(app); })
      .and_then([&] { return check_extras(replay); })
      .and_then([&]() -> Result<Command> {
        if (!given(app, "version").empty())
          return PrintCommand{fmt::format("accelstat {}\n", version())};
        return replay.parsed() ? replay_command(app, replay) : daemon_command(app);
      });
}

}  // namespace accelstat::cli
