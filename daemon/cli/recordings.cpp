#include "daemon/cli/recordings.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "collectors/dpa/tape_player.hpp"
#include "collectors/drm/jobs/trace_file.hpp"
#include "collectors/drm/oa/recording.hpp"
#include "collectors/ranges/ftrace_file.hpp"
#include "collectors/sqtt/discover.hpp"
#include "collectors/sqtt/trace_name.hpp"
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
      if (sqtt::has_trace_extension(file) || (kind_by_name(file) && kind_by_content(file))) {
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
    // Those of one name are told apart by their whole path.
    if (uses[recording.device].size() > 1)
      recording.device = printable(recording.named_after.native());
    sqtt::sort_by_dispatch(recording.files);
    recordings.push_back(std::move(recording));
  }
  return recordings;
}

/// Puts the folders of its devices in the place of each folder from `accelstat record`.
std::vector<fs::path> open_up(std::span<const fs::path> given,
                              std::map<fs::path, Recording>& by_path) {
  std::vector<fs::path> paths;
  for (const fs::path& path : given) {
    std::error_code unknown;
    const auto is_ours = fs::is_directory(path, unknown) ? RecordingFolder::is_one(path) : false;
    const std::size_t before = paths.size();
    if (is_ours.value_or(false))
      std::ignore = list_folder(path, paths, [](const fs::path&) { return true; });
    if (!is_ours) {
      by_path[full_path(path)].errors.push_back(is_ours.error());
    } else if (paths.size() == before) {
      paths.push_back(path);
    }
  }
  return paths;
}

/// The folder that gives a file's device its name, if `accelstat record` made it.
fs::path device_folder_of(const fs::path& file) {
  const fs::path folder = full_path(file).parent_path();
  return RecordingFolder::is_one(folder.parent_path()).value_or(false) ? folder : fs::path{};
}

}  // namespace

std::vector<Recording> find_recordings(std::span<const fs::path> given_paths) {
  std::map<fs::path, Recording> by_path;
  const std::vector<fs::path> paths = open_up(given_paths, by_path);
  std::set<fs::path> folders;
  for (const fs::path& given : paths) {
    if (std::error_code unknown; fs::is_directory(given, unknown)) folders.insert(full_path(given));
  }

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
        home.was_searched_for = is_folder;
        if (kind != Kind::sqtt) home.named_after = device_folder_of(file);
        home.files.push_back(file);
        home.bytes += stamp->size;
      }
    }
  }
  return name_devices(std::move(by_path));
}

}  // namespace accelstat::cli
