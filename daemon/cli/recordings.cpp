#include "daemon/cli/recordings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "collectors/sqtt/discover.hpp"
#include "collectors/sqtt/trace_name.hpp"

namespace accelstat::cli {
namespace {

namespace fs = std::filesystem;

/// The traces below a folder, in the order of their paths.
std::vector<fs::path> search(const fs::path& top, std::vector<Error>& errors) {
  const std::size_t errors_before = errors.size();
  std::vector<fs::path> traces;
  for (std::vector folders{top}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    const auto listed = list_folder(folder, folders, [&](const fs::path& file) {
      if (sqtt::has_trace_extension(file)) traces.push_back(file);
      return true;
    });
    if (!listed) errors.push_back(listed.error());
  }
  if (traces.empty() && errors.size() == errors_before) {
    errors.push_back({Reason::absent, top.native() + ": holds no .att file"});
  }
  std::ranges::sort(traces);
  return traces;
}

std::vector<Recording> name_devices(std::map<fs::path, Recording> by_folder) {
  std::map<std::string, int> uses;
  for (const auto& [folder, recording] : by_folder) ++uses[sqtt::default_device_name(folder)];
  std::vector<Recording> recordings;
  for (auto& [folder, recording] : by_folder) {
    recording.device = sqtt::default_device_name(folder);
    // Folders of one name are told apart by their whole path.
    if (uses[recording.device] > 1) recording.device = printable(folder.native());
    sqtt::sort_by_dispatch(recording.files);
    if (!recording.files.empty() || !recording.errors.empty()) {
      recordings.push_back(std::move(recording));
    }
  }
  return recordings;
}

}  // namespace

std::vector<Recording> find_recordings(std::span<const fs::path> paths) {
  std::set<fs::path> folders;
  for (const fs::path& given : paths) {
    if (std::error_code unknown; fs::is_directory(given, unknown)) folders.insert(full_path(given));
  }

  std::map<fs::path, Recording> by_folder;
  std::set<FileId> seen;
  for (const fs::path& given : paths) {
    const fs::path path = full_path(given);
    const bool is_folder = folders.contains(path);
    // What lies in a named folder is part of it, so that a dispatch never spans two devices.
    const auto outermost = std::ranges::find_if(
        folders, [&](const fs::path& folder) { return is_within(path, folder); });
    Recording& recording = by_folder[outermost != folders.end() ? *outermost : path.parent_path()];
    for (const fs::path& file : is_folder ? search(path, recording.errors) : std::vector{path}) {
      const auto stamp = stamp_of(file, Links::follow);
      if (!stamp) {
        recording.errors.push_back(stamp.error());
      } else if (seen.insert(stamp->id).second) {
        recording.files.push_back(file);
        recording.bytes += stamp->size;
      }
    }
  }
  return name_devices(std::move(by_folder));
}

}  // namespace accelstat::cli
