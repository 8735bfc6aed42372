#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "common/base/bytes.hpp"
#include "common/base/result.hpp"

namespace accelstat::oa {

enum class RecordType : std::uint32_t {  // NOLINT(performance-enum-size): as in the stream
  // From i915.
  sample = 1,
  reports_lost = 2,
  buffer_lost = 3,
  // Added by i915-perf-recorder.
  version = 65536,
  device = 65537,
  topology = 65538,
  correlation = 65539,
};

/// Cuts a stream into records, wherever its reads end.
class RecordSplitter {
 public:
  static constexpr std::size_t kHeaderSize = 8;

  /// xe sends bare reports of `bare_size` bytes. 0 means i915's records, which have headers.
  explicit RecordSplitter(std::size_t bare_size = 0) : bare_size_(bare_size) {}

  /// Calls `Result<void> take(RecordType, Bytes payload)` for each whole record. Payloads stay
  /// valid until the next call, if `bytes` does. Errors begin with the record's place.
  template <class Take>
  Result<void> feed(Bytes bytes, Take take) {
    if (!part_.empty()) {
      if (!complete_part(bytes)) return {};
      whole_.swap(part_);
      part_.clear();
      if (auto taken = take_one(whole_.data(), size_at(whole_), take); !taken) return taken;
    }
    while (has_record(bytes)) {
      const std::size_t size = size_at(bytes);
      // Most records have the size of the one before, so the CPU need not wait for each header.
      for (; bytes.size() >= size && size_at(bytes) == size; bytes = bytes.subspan(size)) {
        if (auto taken = take_one(bytes.data(), size, take); !taken) return taken;
      }
    }
    part_.assign(bytes.begin(), bytes.end());
    return {};
  }

  /// Fails if the stream ended inside a record.
  [[nodiscard]] Result<void> finish() const {
    if (part_.empty()) return {};
    return fail(Reason::corrupt, "record at byte {}: is cut off", offset_);
  }

 private:
  /// As far as it can be told yet.
  [[nodiscard]] std::size_t size_at(Bytes bytes) const {
    if (bare_size_ != 0) return bare_size_;
    return bytes.size() < kHeaderSize ? kHeaderSize : load<std::uint16_t>(&bytes[6]);
  }

  [[nodiscard]] bool has_record(Bytes bytes) const { return bytes.size() >= size_at(bytes); }

  bool complete_part(Bytes& bytes) {
    while (!has_record(part_) && !bytes.empty()) {
      const Bytes more = bytes.first(std::min(size_at(part_) - part_.size(), bytes.size()));
      part_.insert(part_.end(), more.begin(), more.end());
      bytes = bytes.subspan(more.size());
    }
    return has_record(part_);
  }

  template <class Take>
  [[gnu::always_inline]] Result<void> take_one(const char* record, std::size_t size, Take& take) {
    const std::size_t header = bare_size_ != 0 ? 0 : kHeaderSize;
    const Result<void> taken =
        size < header ? fail(Reason::corrupt, "its size of {} is less than its header's", size)
                      : take(header == 0 ? RecordType::sample : load<RecordType>(record),
                             Bytes{record + header, size - header});
    if (!taken) return fail_at(fmt::format("record at byte {}", offset_), taken.error());
    offset_ += size;
    return {};
  }

  std::size_t bare_size_;
  std::uint64_t offset_ = 0;
  std::vector<char> part_;
  std::vector<char> whole_;
};

}  // namespace accelstat::oa
