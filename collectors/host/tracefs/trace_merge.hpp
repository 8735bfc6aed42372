#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "collectors/host/tracefs/trace_format.hpp"

namespace accelstat::host {

/// Puts the records of all CPUs in order of time; ties go by CPU, and then by position.
class TraceMerge {
 public:
  void add(std::size_t cpu, const TraceRecord& record) {
    held_.push_back(
        {record.time_ns, cpu, serial_++, record.lost, {record.bytes.begin(), record.bytes.end()}});
  }

  /// Passes on those up to `horizon_ns`. Later ones wait, as another CPU may have earlier ones yet.
  template <class Take>
  void release(std::uint64_t horizon_ns, const Take& take) {
    std::ranges::sort(held_, {}, [](const Held& held) {
      return std::tuple{held.time_ns, held.cpu, held.serial};
    });
    // Only if our clock is behind the kernel's, as in a time namespace, do so many wait.
    if (held_.size() > kMostHeld) horizon_ns = UINT64_MAX;
    const auto end = std::ranges::upper_bound(held_, horizon_ns, {}, &Held::time_ns);
    for (auto held = held_.begin(); held != end; ++held) {
      take(TraceRecord{held->time_ns, held->bytes, held->lost});
    }
    held_.erase(held_.begin(), end);
  }

  [[nodiscard]] bool is_empty() const { return held_.empty(); }

 private:
  static constexpr std::size_t kMostHeld = 1 << 20;

  struct Held {
    std::uint64_t time_ns;
    std::size_t cpu;
    std::uint64_t serial;
    std::uint64_t lost;
    std::string bytes;
  };

  std::vector<Held> held_;
  std::uint64_t serial_ = 0;
};

}  // namespace accelstat::host
