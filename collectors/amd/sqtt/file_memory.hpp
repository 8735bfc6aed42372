#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "common/base/file.hpp"

namespace accelstat::sqtt {

/// Whether a file ends in zeros, as one does whose size was set before it was filled.
bool ends_blank(const File& file);

/// Remembers which files have been dealt with, so that none counts twice: not when it is renamed,
/// linked, touched, replaced by a copy of itself, or out of sight for a while.
class FileMemory {
 public:
  enum class Verdict : std::uint8_t { baseline, counted, refused };

  /// What a file's first `size` bytes were found to be.
  struct Recall {
    Verdict verdict;
    std::uint64_t size;
  };

  /// Gives the verdict on all of a file.
  void remember(const File& file, Verdict verdict);

  /// Marks this state of a file as seen, but keeps what was counted of an earlier one. For a file
  /// that is bad or cannot be opened, and for one that is being written over with the same bytes.
  void acknowledge(const std::filesystem::path& path, const FileStamp& stamp, Verdict if_new);

  /// Whether nothing about the file has changed since remember() or acknowledge(). It is then kept
  /// by forget().
  bool is_unchanged(const std::filesystem::path& path, const FileStamp& stamp);

  /// Set if the file begins with bytes that have been judged, or is the beginning of them.
  [[nodiscard]] std::optional<Recall> recall(const File& file) const;

  /// Call this after each complete scan: of the files that the last two did not find, it keeps only
  /// a fingerprint. One is not enough, as a scan can miss a file that is being renamed.
  void forget();

 private:
  struct Record {
    Recall judged;
    /// Hashes of both ends of the part judged. Traces hold clock readings there.
    std::optional<std::size_t> opening;  ///< for a copy that is not yet as long as the head
    std::optional<std::size_t> head;
    std::optional<std::size_t> tail;
    FileStamp stamp;  ///< as last seen
    std::uint64_t scan;
  };

  [[nodiscard]] static Record record_of(const File& file, Verdict verdict, std::uint64_t scan);
  [[nodiscard]] static std::size_t fingerprint_of(std::size_t path_hash, const Record& record);
  [[nodiscard]] static bool is_copy(const File& file, const Record& record);
  /// The record of this file or, failing that, of the last file at this path.
  [[nodiscard]] const Record* find(const std::filesystem::path& path, FileId id) const;

  std::map<FileId, Record> by_id_;
  std::unordered_map<std::size_t, FileId> by_path_;  ///< by the path's hash
  /// Of those that have gone, as under a mount. Two generations bound the memory and keep the
  /// newest.
  std::unordered_set<std::size_t> gone_;
  std::unordered_set<std::size_t> long_gone_;
  std::uint64_t scan_ = 0;
};

}  // namespace accelstat::sqtt
