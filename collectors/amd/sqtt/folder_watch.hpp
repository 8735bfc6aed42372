#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>

#include "common/base/file.hpp"
#include "common/base/result.hpp"

struct inotify_event;

namespace accelstat::sqtt {

/// Tells what happens to the files in a folder and its subfolders, through inotify.
class FolderWatch {
 public:
  enum class Change : std::uint8_t {
    created,  ///< by a writer, or as a link
    written,  ///< its writer has not closed it yet
    closed,   ///< by its writer
    arrived,  ///< moved in, or found in a new subfolder
    listed,   ///< found by a scan, or only its attributes changed
  };

  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_file(const std::filesystem::path& path, Change change) = 0;
    /// A subfolder cannot be watched or read. Told once, not at every scan.
    virtual void on_error(const Error& error) = 0;
    /// Asked often. False cuts a long scan short.
    virtual bool keep_going() = 0;
  };

  /// Watches `root` itself; scan() adds its subfolders.
  static Result<FolderWatch> open(const std::filesystem::path& root);

  /// Tells of every file as `change`. Returns whether it could read every folder.
  bool scan(Listener& listener, Change change);

  /// Passes on the events since the last call. False means that the kernel's queue overflowed.
  bool drain(Listener& listener);

  /// Whether the path still leads to the folder that was opened.
  [[nodiscard]] bool is_current() const;
  [[nodiscard]] const FileId& root_id() const { return root_id_; }

 private:
  FolderWatch() = default;

  Result<void> watch(const std::filesystem::path& folder);
  void forget(int descriptor);
  void unwatch(const std::filesystem::path& top);
  bool walk(const std::filesystem::path& top, Change change, Listener& listener);
  void handle(const inotify_event& event, const char* name, Listener& listener);

  std::filesystem::path root_;
  FileId root_id_;
  Descriptor inotify_;
  std::map<int, std::filesystem::path> folders_;      ///< by watch descriptor
  std::map<std::filesystem::path, int> descriptors_;  ///< the same, with each subtree together
  std::set<std::filesystem::path> troubled_;
};

}  // namespace accelstat::sqtt
