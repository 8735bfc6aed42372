#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/clock.hpp"
#include "common/base/result.hpp"

namespace accelstat::cli {

enum class Exit : std::uint8_t { done = 0, failed = 1, usage = 2 };

/// Writes to standard output, and fails if that cannot be done.
Exit print(std::string_view text);

/// Writes an error to standard error, and returns `status`.
Exit report_error(const Error& error, Exit status);

inline void warn(const std::string& text) {
  report_error({Reason::failed, "warning: " + text}, Exit::done);
}

/// A line that tells how far a long job has come. It shows only on a terminal.
class Progress {
 public:
  explicit Progress(std::uint64_t total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void update(std::uint64_t done_bytes);
  /// Makes way for other output.
  void clear();

 private:
  std::uint64_t total_bytes_;
  Time next_update_;
  bool visible_ = false;
};

}  // namespace accelstat::cli
