#include "common/base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "common/base/text.hpp"

namespace accelstat {
namespace {

struct Status {
  FileStamp stamp;
  mode_t mode;
};

std::int64_t nanoseconds(const statx_timestamp& time) {
  return static_cast<std::int64_t>((static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000) +
                                   time.tv_nsec);
}

/// statx(2); `shown` is the name that errors give.
Result<Status> status_at(int folder, const char* name, int flags, const std::string& shown) {
  struct statx status{};
  if (::statx(folder, name, flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
    return fail_errno(errno, shown);
  }
  const bool has_birth = (status.stx_mask & STATX_BTIME) != 0;
  const FileId id{makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
                  has_birth ? nanoseconds(status.stx_btime) : 0};
  return Status{{id, status.stx_size, nanoseconds(status.stx_ctime)}, status.stx_mode};
}

Result<Status> status_of(const std::filesystem::path& path, Links links) {
  return status_at(AT_FDCWD, path.c_str(), links == Links::refuse ? AT_SYMLINK_NOFOLLOW : 0, path);
}

Result<FileStamp> regular(const Result<Status>& status, const std::string& shown) {
  if (!status) return Failure{status.error()};
  if (S_ISREG(status->mode)) return status->stamp;
  if (S_ISLNK(status->mode)) {
    return fail(Reason::unsupported, "{}: is a symbolic link; put the file itself there", shown);
  }
  return fail(Reason::unsupported, "{}: is {}", shown,
              S_ISDIR(status->mode) ? "a folder, not a file" : "not a regular file");
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Result<FileStamp> stamp_of(const std::filesystem::path& path, Links links) {
  return status_of(path, links).map([](const Status& status) { return status.stamp; });
}

Result<File> File::open(const std::filesystem::path& path, Links links) {
  if (auto before = regular(status_of(path, links), path); !before) return Failure{before.error()};

  // The name may lead elsewhere by now: hence the flags, and the second look.
  const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  Descriptor descriptor{::open(path.c_str(), flags | (links == Links::refuse ? O_NOFOLLOW : 0))};
  if (!descriptor) return fail_errno(errno, path.native());
  return adopt(std::move(descriptor), path);
}

Result<File> File::adopt(Descriptor descriptor, std::filesystem::path name) {
  const auto stamp = regular(status_at(descriptor.get(), "", AT_EMPTY_PATH, name), name);
  if (!stamp) return Failure{stamp.error()};
  File file;
  file.descriptor_ = std::move(descriptor);
  file.path_ = std::move(name);
  file.stamp_ = *stamp;
  return file;
}

Result<std::span<char>> File::read(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = ::pread(descriptor_.get(), &buffer[filled], buffer.size() - filled,
                                  static_cast<off_t>(offset + filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return fail_errno(errno, path_.native());
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  return buffer.first(filled);
}

Result<void> File::read_pieces(std::uint64_t size, const Progress& progress,
                               const std::function<bool(std::span<const char>)>& take) const {
  std::vector<char> buffer(std::min(size, std::uint64_t{64} * 1024));
  for (std::uint64_t offset = 0; offset < size; offset += buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(buffer.size(), size - offset));
    const auto piece = read(offset, buffer);
    if (!piece) return Failure{piece.error()};
    if (piece->size() < buffer.size()) {
      return fail(Reason::busy, "{}: shrank while it was being read", path_.native());
    }
    if (!progress(piece->size())) {
      return fail(Reason::busy, "{}: not read to its end", path_.native());
    }
    if (!take(*piece)) break;
  }
  return {};
}

bool File::has_writer() const {
  // The kernel refuses a lease while there is a writer. One who comes would send us SIGIO, which
  // is fatal; SIGURG is ignored.
  ::fcntl(descriptor_.get(), F_SETSIG, SIGURG);
  if (::fcntl(descriptor_.get(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  ::fcntl(descriptor_.get(), F_SETLEASE, F_UNLCK);
  return false;
}

std::filesystem::path full_path(const std::filesystem::path& path) {
  std::error_code no_working_folder;
  const auto full = (std::filesystem::current_path(no_working_folder) / path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

Result<void> list_folder(const std::filesystem::path& folder,
                         std::vector<std::filesystem::path>& subfolders,
                         const std::function<bool(const std::filesystem::path&)>& visit) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error};
       !error && entry != std::filesystem::directory_iterator{}; entry.increment(error)) {
    std::error_code vanished;
    if (!entry->is_symlink(vanished) && entry->is_directory(vanished)) {
      subfolders.push_back(entry->path());
    } else if (!visit(entry->path())) {
      break;
    }
  }
  if (error) return fail_errno(error.value(), "cannot list " + folder.native());
  return {};
}

std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error};
       !error && entry != std::filesystem::directory_iterator{}; entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries, {}, &std::filesystem::path::native);
  return entries;
}

Result<std::string> read_file(const std::filesystem::path& path, std::size_t limit) {
  const auto file = File::open(path, Links::follow);
  if (!file) return Failure{file.error()};
  // Files under /proc state no size, so read until the end comes.
  std::string text;
  std::array<char, 4096> buffer{};
  while (text.size() <= limit) {
    const auto piece = file->read(text.size(), buffer);
    if (!piece) return Failure{piece.error()};
    text.append(piece->data(), piece->size());
    if (piece->size() < buffer.size() && text.size() <= limit) return text;
  }
  return fail(Reason::corrupt, "{}: is larger than the limit of {} bytes", path.native(), limit);
}

Result<std::string> read_kernel_file(const std::string& path, std::size_t limit) {
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  if (!file) return fail_errno(errno, path);
  std::array<char, 4096> buffer;  // NOLINT(*-member-init): to clear it costs as much as the read
  const ssize_t size = ::pread(file.get(), buffer.data(), std::min(buffer.size(), limit), 0);
  if (size < 0) return fail_errno(errno, path);
  if (std::cmp_equal(size, std::min(buffer.size(), limit))) return read_file(path, limit);
  return std::string{buffer.data(), static_cast<std::size_t>(size)};
}

std::string read_attribute(const std::string& path) {
  return first_line(read_kernel_file(path, 4096).value_or(""));
}

Result<void> replace_file(const std::filesystem::path& path, std::span<const char> bytes,
                          std::filesystem::perms permissions) {
  std::string draft = path.native() + ".XXXXXX";
  const Descriptor file{::mkostemp(draft.data(), O_CLOEXEC)};
  if (file && ::fchmod(file.get(), static_cast<mode_t>(permissions)) == 0 &&
      write_all(file.get(), bytes) && ::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  const int error = errno;
  if (file) ::unlink(draft.c_str());
  return fail_errno(error, "cannot save " + path.native());
}

bool write_all(int descriptor, std::span<const char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace accelstat
