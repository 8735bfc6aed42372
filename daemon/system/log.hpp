#pragma once

#include <initializer_list>
#include <string_view>

#include "daemon/system/settings.hpp"

/// One line on standard error for each event. Any thread may call these, and none ever waits for
/// whoever reads the log: lines that it does not take are dropped, and counted.
namespace accelstat::log {

struct Field {
  std::string_view name;
  std::string_view value;  ///< any bytes: it is quoted and escaped as needed
};
using Fields = std::initializer_list<Field>;

void configure(LogLevel level, LogFormat format);

/// Returns whether every line had been written by `deadline`.
bool flush(Time deadline);

void write(LogLevel level, std::string_view message, Fields fields);

inline void info(std::string_view message, Fields fields = {}) {
  write(LogLevel::info, message, fields);
}
inline void warn(std::string_view message, Fields fields = {}) {
  write(LogLevel::warn, message, fields);
}
inline void error(std::string_view message, Fields fields = {}) {
  write(LogLevel::error, message, fields);
}

}  // namespace accelstat::log
