#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "collectors/source.hpp"
#include "common/base/clock.hpp"
#include "common/base/result.hpp"
#include "config/schema.hpp"
#include "daemon/cli/results.hpp"
#include "daemon/control/protocol.hpp"

namespace accelstat::cli {

/// --help and --version.
struct PrintCommand {
  std::string text;
};

struct DaemonCommand {
  bool check_only = false;
};

struct ReplayCommand {
  std::vector<std::filesystem::path> paths;
  Format format = Format::table;
  OptionValues flags{};              ///< those of the file formats
  std::filesystem::path timeline{};  ///< empty for none
};

struct StatCommand {
  Duration duration;
  Format format = Format::table;
};

struct RecordCommand {
  std::filesystem::path folder;
  Duration duration;
  Format format = Format::table;
  bool is_anonymous = false;
};

struct TopCommand {
  std::size_t sort = 0;  ///< in kTopFigures
  std::string filter;
};

struct DoctorCommand {};

struct CopyProbesCommand {
  std::filesystem::path folder;
};

/// status, start, stop, restart and pause.
struct ControlCommand {
  control::Request request;
  Format format = Format::table;
  std::vector<std::string> program{};  ///< to run during a pause
};

using Command = std::variant<PrintCommand, DaemonCommand, ReplayCommand, StatCommand, RecordCommand,
                             TopCommand, DoctorCommand, CopyProbesCommand, ControlCommand>;

struct CommandLine {
  Command command;
  std::filesystem::path config_file{};
  config::Values flags{};
};

/// `arguments` begins with the program's name.
Result<CommandLine> parse_command_line(Sources sources, std::span<const char* const> arguments);

}  // namespace accelstat::cli
