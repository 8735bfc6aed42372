#include "collectors/amd/sqtt/file_memory.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace accelstat::sqtt {
namespace {

std::size_t key_of(const std::filesystem::path& path) { return std::filesystem::hash_value(path); }

constexpr std::uint64_t kEndBytes = 4096;

/// A hash of the kEndBytes before `end`, or of as many as there are.
std::optional<std::size_t> hash_before(const File& file, std::uint64_t end) {
  std::array<char, kEndBytes> buffer{};
  const std::uint64_t count = std::min(end, kEndBytes);
  const auto bytes = file.read(end - count, std::span{buffer}.first(count));
  if (!bytes) return std::nullopt;
  return std::hash<std::string_view>{}({bytes->data(), bytes->size()});
}

std::optional<std::size_t> head_of(const File& file, std::uint64_t size) {
  return hash_before(file, std::min(size, kEndBytes));
}

}  // namespace

void FileMemory::remember(const File& file, Verdict verdict) {
  const FileStamp& stamp = file.stamp();
  by_id_[stamp.id] = {{verdict, stamp.size},
                      head_of(file, stamp.size),
                      hash_before(file, stamp.size),
                      stamp,
                      scan_};
  by_path_[key_of(file.path())] = stamp.id;
}

void FileMemory::acknowledge(const std::filesystem::path& path, const FileStamp& stamp,
                             Verdict if_new) {
  const Record* earlier = find(path, stamp.id);
  if (earlier != nullptr && earlier->judged.verdict == Verdict::refused) earlier = nullptr;
  Record record =
      earlier != nullptr ? *earlier : Record{{if_new, stamp.size}, {}, {}, stamp, scan_};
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
  const auto [verdict, size] = record->judged;
  const FileStamp& now = file.stamp();
  // An empty file is the beginning of any other, and a bare header of many.
  if (size == 0 && now.size > 0) return std::nullopt;
  if (verdict == Verdict::baseline && now.id != record->stamp.id && now.size > size) {
    return std::nullopt;
  }
  const bool same = record->head ? record->head == head_of(file, size) &&
                                       (now.size < size || record->tail == hash_before(file, size))
                                 : verdict == Verdict::baseline;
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
