#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "collectors/amd/sqtt/summary.hpp"
#include "collectors/collector.hpp"
#include "common/base/child_process.hpp"

namespace accelstat::sqtt {

/// One trace, decoded by AMD's library in a child process. The child is this program, run anew.
class LibraryRun {
 public:
  /// Of the first `size` bytes of `file`.
  LibraryRun(const std::filesystem::path& library, const File& file, std::uint64_t size);

  /// Absent if it is still at work after `time`. The library's notes become the sink's warnings.
  std::optional<Result<Summary>> wait(Duration time, Sink& sink);

 private:
  std::string name_;
  Duration timeout_;
  Time deadline_;
  ChildProcess child_;
  Result<void> spawned_;
};

/// Decodes a file with the library, or with our decoder if `library` is empty.
Result<Summary> decode_with(const std::filesystem::path& library, const File& file,
                            std::uint64_t size, const File::Progress& progress, Sink& sink);

}  // namespace accelstat::sqtt
