#include "collectors/amd/sqtt/file_memory.hpp"

#include <algorithm>
#include <array>
#include <boost/container_hash/hash.hpp>
#include <string_view>
#include <utility>

namespace accelstat::sqtt {
namespace {

std::size_t key_of(const std::filesystem::path& path) { return std::filesystem::hash_value(path); }

constexpr std::uint64_t kEndBytes = 4096;
constexpr std::uint64_t kOpeningBytes = 128;
constexpr std::size_t kGoneRemembered = 65'536;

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

bool ends_blank(const File& file) {
  std::array<char, kEndBytes> buffer{};
  const std::uint64_t count = std::min(file.stamp().size, kEndBytes);
  const auto end = file.read(file.stamp().size - count, std::span{buffer}.first(count));
  return end && count > 0 && buffer == decltype(buffer){};
}

FileMemory::Record FileMemory::record_of(const File& file, Verdict verdict, std::uint64_t scan) {
  const std::uint64_t size = file.stamp().size;
  return {{verdict, size},     hash_before(file, std::min(size, kOpeningBytes)),
          head_of(file, size), hash_before(file, size),
          file.stamp(),        scan};
}

std::size_t FileMemory::fingerprint_of(std::size_t path_hash, const Record& record) {
  return boost::hash_value(std::array<std::size_t, 4>{
      path_hash, record.judged.size, record.head.value_or(0), record.tail.value_or(0)});
}

void FileMemory::remember(const File& file, Verdict verdict) {
  by_id_[file.stamp().id] = record_of(file, verdict, scan_);
  by_path_[key_of(file.path())] = file.stamp().id;
}

void FileMemory::acknowledge(const std::filesystem::path& path, const FileStamp& stamp,
                             Verdict if_new) {
  const Record* earlier = find(path, stamp.id);
  if (earlier != nullptr && earlier->judged.verdict == Verdict::refused) earlier = nullptr;
  Record record =
      earlier != nullptr ? *earlier : Record{{if_new, stamp.size}, {}, {}, {}, stamp, scan_};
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
  if (record == nullptr) {
    if (gone_.empty() && long_gone_.empty()) return std::nullopt;
    const Record now = record_of(file, Verdict::counted, scan_);
    const std::size_t fingerprint = fingerprint_of(key_of(file.path()), now);
    const bool is_back = gone_.contains(fingerprint) || long_gone_.contains(fingerprint);
    return is_back ? std::optional{now.judged} : std::nullopt;
  }
  const auto [verdict, size] = record->judged;
  const FileStamp& now = file.stamp();
  // An empty file is the beginning of any other, and a bare header of many.
  if (size == 0 && now.size > 0) return std::nullopt;
  if (verdict == Verdict::baseline && now.id != record->stamp.id && now.size > size) {
    return std::nullopt;
  }
  const bool same = record->head ? is_copy(file, *record) : verdict == Verdict::baseline;
  return same ? std::optional{record->judged} : std::nullopt;
}

/// It may be a copy in the making, or have grown.
bool FileMemory::is_copy(const File& file, const Record& record) {
  const std::uint64_t size = record.judged.size;
  const std::uint64_t written = file.stamp().size;
  if (written < std::min(size, kOpeningBytes)) return true;
  if (written < std::min(size, kEndBytes))
    return record.opening == hash_before(file, std::min(size, kOpeningBytes));
  if (record.head != head_of(file, size)) return false;
  return written < size || record.tail == hash_before(file, size) ||
         (record.judged.verdict == Verdict::counted && written == size && ends_blank(file));
}

const FileMemory::Record* FileMemory::find(const std::filesystem::path& path, FileId id) const {
  const auto last = by_path_.find(key_of(path));
  if (!by_id_.contains(id) && last != by_path_.end()) id = last->second;
  const auto known = by_id_.find(id);
  return known == by_id_.end() ? nullptr : &known->second;
}

void FileMemory::forget() {
  // Before more are added, so that a whole folder is kept, however large it is.
  if (gone_.size() >= kGoneRemembered) long_gone_ = std::exchange(gone_, {});
  const auto has_gone = [&](const Record& record) { return record.scan + 2 <= scan_; };
  std::erase_if(by_path_, [&](const auto& entry) {
    const Record& record = by_id_.at(entry.second);
    if (has_gone(record) && record.judged.verdict != Verdict::refused)
      gone_.insert(fingerprint_of(entry.first, record));
    return has_gone(record);
  });
  std::erase_if(by_id_, [&](const auto& entry) { return has_gone(entry.second); });
  ++scan_;
}

}  // namespace accelstat::sqtt
