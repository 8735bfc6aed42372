#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/files.hpp"

namespace accelstat::test {

/// A whole range, a pair or an instant.
struct TimelineEvent {
  std::string category, name, process_name, thread_name;
  std::uint64_t pid = 0, tid = 0, start_ns = 0, nanoseconds = 0;
  std::map<std::string, std::string> arguments;
};

/// Reads each file by itself, and throws unless it is JSON, or would be with a closing bracket; or
/// if a pair lacks a half there.
class TimelineFiles {
 public:
  /// A file, or all the .json files of a folder.
  explicit TimelineFiles(const fs::path& path);

  [[nodiscard]] std::vector<TimelineEvent> select(const std::string& category,
                                                  const std::string& name = "") const;
  [[nodiscard]] std::uint64_t nanoseconds(const std::string& category,
                                          const std::string& name = "") const;

  std::vector<TimelineEvent> events;
  std::size_t files = 0;
  std::size_t closed_files = 0;

 private:
  void read(std::string text);
};

}  // namespace accelstat::test
