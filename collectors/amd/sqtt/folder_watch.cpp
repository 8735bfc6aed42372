#include "collectors/amd/sqtt/folder_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

namespace accelstat::sqtt {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kEvents = IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVED_TO |
                                  IN_MOVED_FROM | IN_ONLYDIR | IN_EXCL_UNLINK;
/// Enough for a full queue of the default size, yet a writer that never pauses cannot hold us.
constexpr int kReadsPerDrain = 512;
/// In bytes. Any file in such a folder still has a path that the kernel takes.
constexpr std::size_t kLongestFolder = PATH_MAX - NAME_MAX - 2;

FolderWatch::Change change_of(std::uint32_t mask) {
  if ((mask & (IN_CREATE | IN_ISDIR)) == IN_CREATE) return FolderWatch::Change::created;
  if ((mask & IN_MODIFY) != 0) return FolderWatch::Change::written;
  if ((mask & IN_CLOSE_WRITE) != 0) return FolderWatch::Change::closed;
  return (mask & IN_ATTRIB) != 0 ? FolderWatch::Change::listed : FolderWatch::Change::arrived;
}

Error too_deep(const fs::path& folder) {
  return {Reason::unsupported,
          fmt::format("{}...: is passed over, as its path is longer than {} bytes",
                      folder.native().substr(0, 200), kLongestFolder)};
}

}  // namespace

Result<FolderWatch> FolderWatch::open(const fs::path& root) {
  const auto stamp = stamp_of(root, Links::follow);
  if (!stamp && stamp.error().reason == Reason::absent) {
    return fail(Reason::absent,
                "{} does not exist; create it, and new traces there will be counted",
                root.native());
  }
  if (!stamp) return Failure{stamp.error()};

  FolderWatch folder;
  folder.root_ = root;
  folder.root_id_ = stamp->id;
  folder.inotify_ = Descriptor{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  if (!folder.inotify_) {
    return fail_errno(errno, "cannot use inotify (see the sysctl fs.inotify.max_user_instances)");
  }
  if (auto watched = folder.watch(root); !watched) return Failure{watched.error()};
  return folder;
}

bool FolderWatch::is_current() const {
  const auto stamp = stamp_of(root_, Links::follow);
  return stamp && stamp->id == root_id_ && !folders_.empty();
}

bool FolderWatch::scan(Listener& listener, Change change) {
  std::erase_if(troubled_, [](const fs::path& folder) {
    const auto stamp = stamp_of(folder, Links::refuse);
    return !stamp && stamp.error().reason == Reason::absent;
  });
  return walk(root_, change, listener);
}

bool FolderWatch::drain(Listener& listener) {
  bool complete = true;
  std::array<char, std::size_t{16} * 1024> buffer{};
  for (int reads = 0; reads < kReadsPerDrain; ++reads) {
    const ssize_t size = ::read(inotify_.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    for (std::size_t at = 0; at < static_cast<std::size_t>(size);) {
      inotify_event event{};
      std::memcpy(&event, &buffer.at(at), sizeof event);
      complete = complete && (event.mask & IN_Q_OVERFLOW) == 0;
      handle(event, event.len == 0 ? "" : &buffer.at(at + sizeof event), listener);
      at += sizeof event + event.len;
    }
  }
  return complete;
}

void FolderWatch::handle(const inotify_event& event, const char* name, Listener& listener) {
  if ((event.mask & IN_IGNORED) != 0) forget(event.wd);
  const auto folder = folders_.find(event.wd);
  if (folder == folders_.end() || event.len == 0) return;

  const fs::path path = folder->second / name;
  const bool is_folder = (event.mask & IN_ISDIR) != 0;
  if ((event.mask & IN_MOVED_FROM) != 0) {
    if (is_folder) unwatch(path);
  } else if (!is_folder) {
    listener.on_file(path, change_of(event.mask));
  } else if (change_of(event.mask) == Change::arrived || troubled_.contains(path)) {
    walk(path, change_of(event.mask), listener);
  }
}

Result<void> FolderWatch::watch(const fs::path& folder) {
  const std::uint32_t mask = kEvents | (folder == root_ ? 0 : IN_DONT_FOLLOW);
  const int descriptor = ::inotify_add_watch(inotify_.get(), folder.c_str(), mask);
  if (descriptor >= 0) {
    forget(descriptor);
    folders_[descriptor] = folder;
    descriptors_[folder] = descriptor;
    return {};
  }
  if (errno != ENOSPC) return fail_errno(errno, "cannot watch " + folder.native());
  return fail(Reason::failed, "cannot watch {}: raise the sysctl fs.inotify.max_user_watches",
              folder.native());
}

void FolderWatch::forget(int descriptor) {
  const auto folder = folders_.extract(descriptor);
  const auto named = folder ? descriptors_.find(folder.mapped()) : descriptors_.end();
  if (named != descriptors_.end() && named->second == descriptor) descriptors_.erase(named);
}

void FolderWatch::unwatch(const fs::path& top) {
  auto each = descriptors_.lower_bound(top);
  while (each != descriptors_.end() && is_within(each->first, top)) {
    ::inotify_rm_watch(inotify_.get(), each->second);
    folders_.erase(each->second);
    each = descriptors_.erase(each);
  }
}

bool FolderWatch::walk(const fs::path& top, Change change, Listener& listener) {
  bool complete = true;
  std::vector<fs::path> folders{top};
  while (!folders.empty() && listener.keep_going()) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    if (folder.native().size() > kLongestFolder) {
      if (troubled_.insert(folder).second) listener.on_error(too_deep(folder));
      continue;
    }
    // Watching comes first, so that a file is either listed or told of.
    const auto watched = watch(folder);
    const auto listed = list_folder(folder, folders, [&](const fs::path& file) {
      listener.on_file(file, change);
      return listener.keep_going();
    });
    const auto& outcome = listed ? watched : listed;
    if (outcome || outcome.error().reason == Reason::absent) {
      troubled_.erase(folder);
      continue;
    }
    // A folder that is closed to us hides the same files from every scan.
    complete = complete && (listed || listed.error().reason == Reason::denied);
    if (troubled_.insert(folder).second) listener.on_error(outcome.error());
  }
  return complete && listener.keep_going();
}

}  // namespace accelstat::sqtt
