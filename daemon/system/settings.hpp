#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "collectors/source.hpp"
#include "common/base/clock.hpp"
#include "common/timeline/options.hpp"
#include "config/schema.hpp"
#include "daemon/ledger/settings.hpp"

namespace accelstat {

enum class LogLevel : std::uint8_t { debug, info, warn, error };
inline constexpr std::array<std::string_view, 4> kLogLevelNames{"debug", "info", "warn", "error"};
enum class LogFormat : std::uint8_t { logfmt, json };

struct ListenAddress {
  std::string host;  ///< empty for every address, of IPv4 and IPv6
  std::uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};

Result<ListenAddress> parse_listen_address(std::string_view text);

/// The settings in force. The names, defaults and meanings of the daemon's own are in settings.cpp.
struct Settings {
  std::vector<ListenAddress> listen_addresses;
  std::string telemetry_path;
  std::filesystem::path web_config_file;  ///< empty for none
  bool systemd_socket = false;
  LogLevel log_level{};
  LogFormat log_format{};
  std::filesystem::path runtime_directory;  ///< empty: it depends on the environment
  std::filesystem::path control_socket;     ///< empty: in the runtime directory
  std::string control_group;
  std::filesystem::path probe_socket;  ///< empty: in the runtime directory
  Duration poll_interval{};
  SeriesSettings series;
  timeline::Options timeline;  ///< with no path for none
  std::filesystem::path procfs;
  std::filesystem::path sysfs;
  std::filesystem::path rootfs;
  bool demo = false;

  Sources sources;
  OptionValues options;  ///< for those to read
};

/// The daemon's own rows, and then those of the sources.
config::Schema schema_of(Sources sources);
Settings settings_of(Sources sources, const OptionValues& options);

}  // namespace accelstat
