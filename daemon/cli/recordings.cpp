#include "daemon/cli/recordings.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "collectors/drm/jobs/trace_file.hpp"
#include "collectors/drm/oa/recording.hpp"
#include "collectors/sqtt/discover.hpp"
#include "collectors/sqtt/trace_name.hpp"

namespace accelstat::cli {
namespace {

namespace fs = std::filesystem;

using Kind = Recording::Kind;

bool has_other_extension(const fs::path& path) {
  return path.extension() == ".record" || path.extension() == ".dat";
}

std::optional<Kind> kind_by_content(const fs::path& path) {
  std::array<char, 16> buffer{};
  const auto start = File::open(path, Links::follow).and_then([&](const File& file) {
    return file.read(0, buffer);
  });
  if (start && oa::is_recording(*start)) return Kind::oa;
  if (start && jobs::is_trace_file(*start)) return Kind::jobs;
  return std::nullopt;
}

/// One that is damaged goes by its name, so that the error is about what it was meant to be.
Kind kind_of(const fs::path& path) {
  if (sqtt::has_trace_extension(path)) return Kind::sqtt;
  const Kind by_name = path.extension() == ".dat" ? Kind::jobs : Kind::oa;
  return kind_by_content(path).value_or(has_other_extension(path) ? by_name : Kind::sqtt);
}

/// The traces below a folder, in the order of their paths.
std::vector<fs::path> search(const fs::path& top, std::vector<Error>& errors) {
  const std::size_t errors_before = errors.size();
  std::vector<fs::path> traces;
  for (std::vector folders{top}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    const auto listed = list_folder(folder, folders, [&](const fs::path& file) {
      // Many programs write .dat files.
      if (sqtt::has_trace_extension(file) || (has_other_extension(file) && kind_by_content(file))) {
        traces.push_back(file);
      }
      return true;
    });
    if (!listed) errors.push_back(listed.error());
  }
  if (traces.empty() && errors.size() == errors_before) {
    errors.push_back(
        {Reason::absent,
         top.native() + ": holds no .att file, and no .record or .dat file that is a recording"});
  }
  std::ranges::sort(traces);
  return traces;
}

/// By the path of a folder, or of a file that stands alone.
std::vector<Recording> name_devices(std::map<fs::path, Recording> by_path) {
  std::erase_if(by_path, [](const auto& entry) {
    return entry.second.files.empty() && entry.second.errors.empty();
  });
  std::map<std::string, int> uses;
  for (const auto& [path, recording] : by_path) ++uses[sqtt::default_device_name(path)];
  std::vector<Recording> recordings;
  for (auto& [path, recording] : by_path) {
    recording.device = sqtt::default_device_name(path);
    // Those of one name are told apart by their whole path.
    if (uses[recording.device] > 1) recording.device = printable(path.native());
    sqtt::sort_by_dispatch(recording.files);
    recordings.push_back(std::move(recording));
  }
  return recordings;
}

}  // namespace

std::vector<Recording> find_recordings(std::span<const fs::path> paths) {
  std::set<fs::path> folders;
  for (const fs::path& given : paths) {
    if (std::error_code unknown; fs::is_directory(given, unknown)) folders.insert(full_path(given));
  }

  std::map<fs::path, Recording> by_path;
  std::set<FileId> seen;
  for (const fs::path& given : paths) {
    const fs::path path = full_path(given);
    const bool is_folder = folders.contains(path);
    // What lies in a named folder is part of it, so that a dispatch never spans two devices.
    const auto outermost = std::ranges::find_if(
        folders, [&](const fs::path& folder) { return is_within(path, folder); });
    Recording& recording = by_path[outermost != folders.end() ? *outermost : path.parent_path()];
    for (const fs::path& file : is_folder ? search(path, recording.errors) : std::vector{path}) {
      const auto stamp = stamp_of(file, Links::follow);
      if (!stamp) {
        recording.errors.push_back(stamp.error());
      } else if (seen.insert(stamp->id).second) {
        const Kind kind = kind_of(file);
        Recording& home = kind == Kind::sqtt ? recording : by_path[file];
        home.kind = kind;
        home.files.push_back(file);
        home.bytes += stamp->size;
      }
    }
  }
  return name_devices(std::move(by_path));
}

}  // namespace accelstat::cli
