#include "daemon/cli/recordings.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "collectors/amd/sqtt/discover.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "collectors/dpa/tape_player.hpp"
#include "collectors/drm/jobs/trace_file.hpp"
#include "collectors/drm/jobs/tracker.hpp"
#include "collectors/drm/oa/recording.hpp"
#include "collectors/ranges/ftrace_file.hpp"
#include "collectors/ranges/options.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "daemon/cli/recording_folder.hpp"

namespace accelstat::cli {
namespace {

namespace fs = std::filesystem;

using Kind = Recording::Kind;

struct Known {
  Kind kind;
  std::string_view extension;
  bool (*is_start)(Bytes);
};

constexpr std::array kKnown{
    Known{Kind::oa, ".record", oa::is_recording}, Known{Kind::jobs, ".dat", jobs::is_trace_file},
    Known{Kind::dpa, ".dpa", dpa::is_tape}, Known{Kind::ftrace, ".txt", ranges::is_ftrace_text}};

std::optional<Kind> kind_by_name(const fs::path& path) {
  const auto* known = std::ranges::find(kKnown, path.extension().native(), &Known::extension);
  return known != kKnown.end() ? std::optional{known->kind} : std::nullopt;
}

std::optional<Kind> kind_by_content(const fs::path& path) {
  std::array<char, 4096> buffer{};
  const auto start = File::open(path, Links::follow).and_then([&](const File& file) {
    return file.read(0, buffer);
  });
  for (const Known& known : kKnown) {
    if (start && known.is_start(*start)) return known.kind;
  }
  return std::nullopt;
}

/// One that is damaged goes by its name, so that the error is about what it was meant to be.
Kind kind_of(const fs::path& path) {
  if (sqtt::has_trace_extension(path)) return Kind::sqtt;
  return kind_by_content(path).value_or(kind_by_name(path).value_or(Kind::sqtt));
}

/// The traces below a folder, in the order of their paths.
std::vector<fs::path> search(const fs::path& top, std::vector<Error>& errors) {
  const std::size_t errors_before = errors.size();
  std::vector<fs::path> traces;
  for (std::vector folders{top}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    const auto listed = list_folder(folder, folders, [&](const fs::path& file) {
      // Many programs write .dat and .txt files.
      const bool is_common = file.extension() == ".dat" || file.extension() == ".txt";
      if (sqtt::has_trace_extension(file) ||
          (kind_by_name(file) && (!is_common || kind_by_content(file)))) {
        traces.push_back(file);
      }
      return true;
    });
    if (!listed) errors.push_back(listed.error());
  }
  if (traces.empty() && errors.size() == errors_before) {
    errors.push_back(
        {Reason::absent,
         top.native() +
             ": holds no .att file, and no .record, .dat, .dpa or .txt file that is a recording"});
  }
  std::ranges::sort(traces);
  return traces;
}

bool is_reserved(std::string_view device) {
  return device == kHostDevice || device == kUnknownDevice;
}

/// By the path of a folder, or of a file that stands alone.
std::vector<Recording> name_devices(std::map<fs::path, Recording> by_path) {
  std::erase_if(by_path, [](const auto& entry) {
    return entry.second.files.empty() && entry.second.errors.empty();
  });
  std::map<std::string, std::set<fs::path>> uses;
  for (auto& [path, recording] : by_path) {
    if (recording.named_after.empty()) recording.named_after = path;
    uses[sqtt::default_device_name(recording.named_after)].insert(recording.named_after);
  }
  std::vector<Recording> recordings;
  for (auto& [path, recording] : by_path) {
    recording.device = sqtt::default_device_name(recording.named_after);
    // Those of one name are told apart by their whole path, also from the devices of ranges and
    // jobs.
    if (uses[recording.device].size() > 1 || is_reserved(recording.device))
      recording.device = printable(recording.named_after.native());
    sqtt::sort_by_dispatch(recording.files);
    recordings.push_back(std::move(recording));
  }
  return recordings;
}

/// Sorts files into recordings, by the path of a folder or of a file that stands alone.
struct Sorter {
  /// What the manifest in a folder lists, if it has one. Null if that cannot be read.
  const std::vector<DeviceInfo>* devices_in(const fs::path& folder) {
    if (!manifests.contains(folder)) {
      const auto& read = manifests[folder] = RecordingFolder::devices_in(folder);
      if (!read) by_path[folder].errors.push_back(read.error());
    }
    return manifests[folder] ? &*manifests[folder] : nullptr;
  }

  void add(const fs::path& file, const fs::path& group, bool was_searched_for) {
    const auto stamp = stamp_of(file, Links::follow);
    if (!stamp) by_path[group].errors.push_back(stamp.error());
    const fs::path folder = file.parent_path();
    const auto* devices = devices_in(folder.parent_path());
    if (!stamp || devices == nullptr || !seen.insert(stamp->id).second) return;

    const auto device = std::ranges::find(*devices, folder.filename(), RecordingFolder::folder_of);
    const bool is_listed = device != devices->end();
    const Kind kind = kind_of(file);
    const fs::path& of_traces = is_listed ? folder : group;
    Recording& home = by_path[kind == Kind::sqtt ? of_traces : file];
    home.kind = kind;
    home.was_searched_for = was_searched_for;
    home.files.push_back(file);
    home.bytes += stamp->size;
    if (!is_listed) return;
    home.named_after = folder;
    home.described = *device;
  }

  std::map<fs::path, Recording> by_path;
  std::map<fs::path, Result<std::vector<DeviceInfo>>> manifests;
  std::set<FileId> seen;
};

}  // namespace

std::vector<Recording> find_recordings(std::span<const fs::path> paths) {
  std::set<fs::path> folders;
  for (const fs::path& given : paths) {
    if (std::error_code unknown; fs::is_directory(given, unknown)) folders.insert(full_path(given));
  }

  Sorter sorter;
  for (const fs::path& given : paths) {
    const fs::path path = full_path(given);
    const bool is_folder = folders.contains(path);
    // What lies in a named folder is part of it, so that a dispatch never spans two devices.
    const auto outermost = std::ranges::find_if(
        folders, [&](const fs::path& folder) { return is_within(path, folder); });
    const fs::path group = outermost != folders.end() ? *outermost : path.parent_path();
    if (!is_folder) {
      sorter.add(path, group, false);
    } else if (sorter.devices_in(path) != nullptr) {
      for (const fs::path& file : search(path, sorter.by_path[group].errors)) {
        sorter.add(file, group, true);
      }
    }
  }
  return name_devices(std::move(sorter.by_path));
}

}  // namespace accelstat::cli
