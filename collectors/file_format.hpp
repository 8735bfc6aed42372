#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include "collectors/model/device_info.hpp"
#include "collectors/sink.hpp"
#include "common/base/file.hpp"
#include "common/base/options.hpp"
#include "common/base/text.hpp"

namespace accelstat {

/// The name of a folder's or a file's device, when the user gives none: its own.
inline std::string device_named_after(const std::filesystem::path& path) {
  const std::filesystem::path full = full_path(path);
  return valid_utf8(full.has_filename() ? full.filename().native() : full.native());
}

/// Files that are played together.
struct RecordedFiles {
  std::string device{};  ///< for a format whose files do not name one
  std::vector<std::filesystem::path> files{};
  /// What could not be searched, or held no recording.
  std::vector<Error> errors{};

  /// For a format that has one file at a time.
  [[nodiscard]] Result<File> open() const { return File::open(files.at(0), Links::follow); }
};

/// A stretch of a recording, which `replay` lists beside the totals.
struct Run {
  std::optional<std::uint64_t> process{};  ///< absent if it was idle, or several ran
  double start_seconds = 0;                ///< since the recording began
  std::vector<std::pair<std::string, double>> counters{};
};

/// What `accelstat replay` gives to a format.
class Replayer {
 public:
  virtual ~Replayer() = default;

  /// The device appears in the output from the first call on.
  virtual Sink& sink(const DeviceInfo& device, std::string_view collector) = 0;
  virtual void add_run(const std::string& device, Run run) = 0;
  virtual File::Progress progress() = 0;
  [[nodiscard]] virtual const OptionValues& options() const = 0;
  /// The values of the formats' own flags.
  [[nodiscard]] virtual const OptionValues& flags() const = 0;
};

/// How `accelstat replay` recognises and plays one kind of file.
struct FileFormat {
  std::string_view extension;
  /// Whether a file's first bytes are of this format. A format without this goes by the extension,
  /// gets the files of a folder together, and gets those that no format knows.
  bool (*is_start)(Bytes) = nullptr;
  /// Many programs write such files, so a search takes only those that begin right.
  bool has_common_extension = false;
  /// One that a search finds may hold nothing of ours, and then fails with Reason::absent.
  bool may_be_unrelated = false;
  std::span<const OptionRow> flags{};
  /// The work before an error has been reported.
  Result<void> (*play)(const RecordedFiles&, Replayer&);
};

}  // namespace accelstat
