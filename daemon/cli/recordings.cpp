#include "daemon/cli/recordings.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "daemon/cli/console.hpp"
#include "daemon/cli/polls_file.hpp"
#include "daemon/cli/recording_folder.hpp"

namespace accelstat::cli {
namespace {

namespace fs = std::filesystem;

/// Tells which of the sources' formats a file has.
class Formats {
 public:
  explicit Formats(Sources sources) {
    for (const Source* source : sources) {
      for (const FileFormat& format : source->formats)
        (format.is_start != nullptr ? by_content_ : by_folder_).push_back(&format);
    }
    by_content_.push_back(&kPollsFormat);
  }

  /// One that is damaged goes by its name, so that the error is about what it was meant to be.
  [[nodiscard]] const FileFormat& of(const fs::path& path) const {
    if (const FileFormat* format = by_name(by_folder_, path)) return *format;
    if (const FileFormat* format = by_start(path)) return *format;
    if (const FileFormat* format = by_name(by_content_, path)) return *format;
    return *by_folder_.at(0);
  }

  [[nodiscard]] bool is_taken_by_search(const fs::path& path) const {
    if (by_name(by_folder_, path) != nullptr) return true;
    const FileFormat* format = by_name(by_content_, path);
    return format != nullptr && (!format->has_common_extension || by_start(path) != nullptr);
  }

  [[nodiscard]] Error none_in(const fs::path& folder) const {
    return fail(Reason::absent, "{}: holds no {} file, and no {} file that is a recording",
                folder.native(), extensions_of(by_folder_), extensions_of(by_content_))
        .value();
  }

 private:
  using List = std::vector<const FileFormat*>;

  static const FileFormat* by_name(const List& formats, const fs::path& path) {
    const auto found = std::ranges::find_if(
        formats, [&](const FileFormat* each) { return path.native().ends_with(each->extension); });
    return found != formats.end() ? *found : nullptr;
  }

  [[nodiscard]] const FileFormat* by_start(const fs::path& path) const {
    std::array<char, 4096> buffer{};
    const auto start = File::open(path, Links::follow).and_then([&](const File& file) {
      return file.read(0, buffer);
    });
    for (const FileFormat* format : by_content_) {
      if (start && format->is_start(*start)) return format;
    }
    return nullptr;
  }

  /// Such as ".a, .b or .c".
  static std::string extensions_of(const List& formats) {
    std::string text;
    for (const FileFormat* format : formats) {
      if (!text.empty()) text += format == formats.back() ? " or " : ", ";
      text += format->extension;
    }
    return text;
  }

  List by_content_;
  List by_folder_;
};

/// The traces below a folder, in the order of their paths.
std::vector<fs::path> search(const Formats& formats, const fs::path& top,
                             std::vector<Error>& errors) {
  const std::size_t errors_before = errors.size();
  std::vector<fs::path> traces;
  for (std::vector folders{top}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    const auto listed = list_folder(folder, folders, [&](const fs::path& file) {
      if (formats.is_taken_by_search(file)) traces.push_back(file);
      return true;
    });
    if (!listed) errors.push_back(listed.error());
  }
  if (traces.empty() && errors.size() == errors_before) errors.push_back(formats.none_in(top));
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
    uses[device_named_after(recording.named_after)].insert(recording.named_after);
  }
  std::vector<Recording> recordings;
  for (auto& [path, recording] : by_path) {
    recording.device = device_named_after(recording.named_after);
    // Those of one name are told apart by their whole path, also from the devices of ranges and
    // jobs.
    if (uses[recording.device].size() > 1 || !is_accelerator(recording.device))
      recording.device = printable(recording.named_after.native());
    recordings.push_back(std::move(recording));
  }
  return recordings;
}

/// Sorts files into recordings, by the path of a folder or of a file that stands alone.
struct Sorter {
  /// What the manifest in a folder lists, if it has one. Null if that is a reason to refuse its
  /// files.
  const std::vector<DeviceInfo>* devices_in(const fs::path& folder) {
    const auto [entry, is_new] = manifests.try_emplace(folder);
    auto& read = entry->second;
    if (is_new) read = RecordingFolder::devices_in(folder);
    if (read) return &*read;
    // A folder that the user has not named may hold a stray file of that name.
    if (named_folders.contains(folder) || read.error().reason == Reason::unsupported) {
      if (is_new) by_path[folder].errors.push_back(read.error());
      return nullptr;
    }
    warn(read.error().message + "; it is ignored");
    read = {};
    return &*read;
  }

  /// What lies in a named folder is part of it, so that a dispatch never spans two devices.
  [[nodiscard]] fs::path group_of(const fs::path& path) const {
    fs::path outermost;
    for (const fs::path& part : path) {
      outermost /= part;
      if (named_folders.contains(outermost)) return outermost;
    }
    return path.parent_path();
  }

  void add(const fs::path& file, const fs::path& group, bool was_searched_for) {
    const auto stamp = stamp_of(file, Links::follow);
    if (!stamp) by_path[group].errors.push_back(stamp.error());
    const fs::path folder = file.parent_path();
    const auto* devices = devices_in(folder.parent_path());
    if (!stamp || devices == nullptr || !seen.insert(stamp->id).second) return;

    const auto device = std::ranges::find(*devices, folder.filename(), RecordingFolder::folder_of);
    const bool is_listed = device != devices->end();
    const FileFormat& format = formats.of(file);
    const fs::path& of_traces = is_listed ? folder : group;
    Recording& home = by_path[format.is_start == nullptr ? of_traces : file];
    home.format = &format;
    home.was_searched_for = was_searched_for;
    home.files.push_back(file);
    home.bytes += stamp->size;
    if (!is_listed) return;
    home.named_after = folder;
    home.described = *device;
  }

  Formats formats;
  std::set<fs::path> named_folders;
  std::map<fs::path, Recording> by_path{};
  std::map<fs::path, Result<std::vector<DeviceInfo>>> manifests{};
  std::set<FileId> seen{};
};

}  // namespace

std::vector<Recording> find_recordings(Sources sources, std::span<const fs::path> paths) {
  std::set<fs::path> folders;
  for (const fs::path& given : paths) {
    if (std::error_code unknown; fs::is_directory(given, unknown)) folders.insert(full_path(given));
  }

  Sorter sorter{Formats{sources}, folders};
  for (const fs::path& given : paths) {
    const fs::path path = full_path(given);
    const fs::path group = sorter.group_of(path);
    if (!folders.contains(path)) {
      sorter.add(path, group, false);
    } else if (sorter.devices_in(path) != nullptr) {
      for (const fs::path& file : search(sorter.formats, path, sorter.by_path[group].errors)) {
        sorter.add(file, group, true);
      }
    }
  }
  return name_devices(std::move(sorter.by_path));
}

}  // namespace accelstat::cli
