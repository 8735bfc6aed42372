#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/result.hpp"
#include "config/table.hpp"

namespace accelstat::cli {

/// --help and --version.
struct PrintCommand {
  std::string text;
};

struct DaemonCommand {
  std::filesystem::path config_file;
  bool check_only = false;
  config::Values flags;
};

enum class Format : std::uint8_t { table, json, prometheus };

struct ReplayCommand {
  std::vector<std::filesystem::path> paths;
  Format format = Format::table;
};

using Command = std::variant<PrintCommand, DaemonCommand, ReplayCommand>;

/// `arguments` begins with the program's name.
Result<Command> parse_command_line(std::span<const char* const> arguments);

}  // namespace accelstat::cli
