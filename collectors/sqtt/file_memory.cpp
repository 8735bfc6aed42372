#include "collectors/sqtt/file_memory.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace accelstat::sqtt {
namespace {

std::size_t key_of(const std::filesystem::path& path) { return std::filesystem::hash_value(path); }

/// A hash of both ends of the file's first `size` bytes. Traces hold clock readings there.
std::optional<std::size_t> fingerprint(const File& file, std::uint64_t size) {
  constexpr std::size_t kEndBytes = 4096;
  std::array<char, 2 * kEndBytes> ends{};
  const std::size_t count = std::min<std::uint64_t>(size, kEndBytes);
  if (!file.read(0, std::span{ends}.first(count))) return std::nullopt;
  if (!file.read(size - count, std::span{ends}.last(count))) return std::nullopt;
  return std::hash<std::string_view>{}({ends.data(), ends.size()});
}

}  // namespace

void FileMemory::remember(const File& file, Verdict verdict) {
  const FileStamp& stamp = file.stamp();
  by_id_[stamp.id] = {{verdict, stamp.size}, fingerprint(file, stamp.size), stamp, scan_};
  by_path_[key_of(file.path())] = stamp.id;
}

void FileMemory::acknowledge(const std::filesystem::path& path, const FileStamp& stamp,
                             Verdict if_new) {
  const Record* earlier = find(path, stamp.id);
  Record record = earlier != nullptr ? *earlier : Record{{if_new, stamp.size}, {}, stamp, scan_};
  record.stamp = stamp;
  record.scan = scan_;
  by_id_[stamp.id] = record;
  by_path_[key_of(path)] = stamp.id;
}

bool FileMemory::is_unchanged(const std::filesystem::path& path, const FileStamp& stamp) {
  const auto known = by_id_.find(stamp.id);
  if (known == by_id_.end()) return false;
  known->second.scan = scan_;
  if (known->second.stamp != stamp) return false;
  by_path_[key_of(path)] = stamp.id;
  return true;
}

std::optional<FileMemory::Recall> FileMemory::recall(const File& file) const {
  const Record* record = find(file.path(), file.stamp().id);
  if (record == nullptr) return std::nullopt;
  const std::uint64_t size = record->judged.size;
  // An empty file is the beginning of any other, which tells nothing.
  if (size > file.stamp().size || (size == 0 && file.stamp().size > 0)) return std::nullopt;
  const bool same = record->fingerprint ? record->fingerprint == fingerprint(file, size)
                                        : record->judged.verdict == Verdict::baseline;
  return same ? std::optional{record->judged} : std::nullopt;
}

const FileMemory::Record* FileMemory::find(const std::filesystem::path& path, FileId id) const {
  const auto last = by_path_.find(key_of(path));
  if (!by_id_.contains(id) && last != by_path_.end()) id = last->second;
  const auto known = by_id_.find(id);
  return known == by_id_.end() ? nullptr : &known->second;
}

void FileMemory::forget() {
  std::erase_if(by_id_, [&](const auto& entry) { return entry.second.scan + 2 <= scan_; });
  std::erase_if(by_path_, [&](const auto& entry) { return !by_id_.contains(entry.second); });
  ++scan_;
}

}  // namespace accelstat::sqtt
