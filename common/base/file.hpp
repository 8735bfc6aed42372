#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/base/result.hpp"

namespace accelstat {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  /// Hands it to another owner.
  [[nodiscard]] int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Tells a file from every other, whatever it is called. Inode numbers are reused; births are not.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t born_ns = 0;  ///< 0 where the file system does not keep it

  auto operator<=>(const FileId&) const = default;
};

/// Differs whenever the file does.
struct FileStamp {
  FileId id;
  std::uint64_t size = 0;
  std::int64_t changed_ns = 0;  ///< ctime, which no program can set

  bool operator==(const FileStamp&) const = default;
};

/// A daemon refuses symbolic links where others can write, or they could aim it at any file.
enum class Links : std::uint8_t { follow, refuse };

Result<FileStamp> stamp_of(const std::filesystem::path& path, Links links);

/// A regular file, open for reading. Errors begin with its path.
class File {
 public:
  /// Told the size of each piece that was read. Returning false gives up, with Reason::busy.
  using Progress = std::function<bool(std::size_t)>;
  static bool to_the_end(std::size_t /*bytes*/) { return true; }

  /// Refuses folders, pipes and devices without opening them, so it never waits for a writer.
  static Result<File> open(const std::filesystem::path& path, Links links);
  /// One that is open already. Errors begin with `name`.
  static Result<File> adopt(Descriptor descriptor, std::filesystem::path name);

  /// Fills `buffer` from `offset`. The part returned is shorter only at the end of the file.
  [[nodiscard]] Result<std::span<char>> read(std::uint64_t offset, std::span<char> buffer) const;

  /// Hands the first `size` bytes to `take` in pieces, until it returns false.
  Result<void> read_pieces(std::uint64_t size, const Progress& progress,
                           const std::function<bool(std::span<const char>)>& take) const;

  /// Whether some program has it open for writing. Only its owner and root are told; for others
  /// this is false. A writer that opens it meanwhile waits some microseconds, so ask seldom.
  [[nodiscard]] bool has_writer() const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  /// The file's stamp when it was opened.
  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }

 private:
  File() = default;

  Descriptor descriptor_;
  std::filesystem::path path_;
  FileStamp stamp_;
};

/// The path from the root, without dots or a last slash. Only its text is looked at.
std::filesystem::path full_path(const std::filesystem::path& path);

/// Whether `path` is `folder` or lies below it, by their text.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Appends a folder's subfolders to `subfolders`, and passes its other entries, links included, to
/// `visit` until that returns false.
Result<void> list_folder(const std::filesystem::path& folder,
                         std::vector<std::filesystem::path>& subfolders,
                         const std::function<bool(const std::filesystem::path&)>& visit);

/// All that can be listed of a folder, in order. Links are among them, as most of sysfs is.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

/// The whole of a regular file that holds at most `limit` bytes.
Result<std::string> read_file(const std::filesystem::path& path, std::size_t limit);

/// A file of /proc or /sys that the kernel gives whole in one read, if there is room. It takes half
/// the system calls of read_file().
Result<std::string> read_kernel_file(const std::string& path, std::size_t limit);

/// The first line of a small file; empty if it cannot be read.
std::string read_attribute(const std::string& path);

/// A reader finds the old bytes or the new, whenever we are killed.
Result<void> replace_file(const std::filesystem::path& path, std::span<const char> bytes,
                          std::filesystem::perms permissions);

/// Returns false, with errno set, unless all is written.
bool write_all(int descriptor, std::span<const char> bytes);

}  // namespace accelstat
