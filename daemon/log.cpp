#include "daemon/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/text.hpp"

namespace accelstat::log {
namespace {

constexpr std::array kSpdlogLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                   spdlog::level::err};
constexpr std::array<std::string_view, 4> kLevelNames{"debug", "info", "warn", "error"};

spdlog::logger make_logger(const std::string& pattern) {
  spdlog::logger logger{"", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  logger.set_pattern(pattern, spdlog::pattern_time_type::utc);
  return logger;
}

/// A logger for each format, so that a reload never leaves a line half in one and half in the
/// other.
struct Loggers {
  spdlog::logger logfmt = make_logger("time=%Y-%m-%dT%H:%M:%S.%eZ%v");
  spdlog::logger json = make_logger(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ"%v})");
  std::atomic<LogFormat> format = LogFormat::logfmt;
};

Loggers& loggers() {
  static Loggers instance;
  return instance;
}

std::string render(LogFormat format, const Field& field) {
  if (format == LogFormat::json)
    return fmt::format(",\"{}\":{}", field.name, in_quotes(field.value));
  const bool plain = !field.value.empty() && std::ranges::all_of(field.value, [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '"' && letter != '=' && letter != '\\';
  });
  return fmt::format(" {}={}", field.name,
                     plain ? std::string{field.value} : in_quotes(field.value));
}

}  // namespace

void configure(LogLevel level, LogFormat format) {
  loggers().logfmt.set_level(kSpdlogLevels.at(static_cast<std::size_t>(level)));
  loggers().json.set_level(kSpdlogLevels.at(static_cast<std::size_t>(level)));
  loggers().format = format;
}

void write(LogLevel level, std::string_view message, Fields fields) {
  const auto index = static_cast<std::size_t>(level);
  const LogFormat format = loggers().format;
  std::string line =
      render(format, {"level", kLevelNames.at(index)}) + render(format, {"msg", message});
  for (const Field& field : fields) line += render(format, field);
  spdlog::logger& logger = format == LogFormat::json ? loggers().json : loggers().logfmt;
  logger.log(kSpdlogLevels.at(index), spdlog::string_view_t{line});
}

}  // namespace accelstat::log
