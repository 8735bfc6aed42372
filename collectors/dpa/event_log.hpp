#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "collectors/dpa/records.hpp"

namespace accelstat::dpa {

/// One run of a thread, from schedule-in to schedule-out.
struct Execution {
  std::uint32_t thread;
  std::uint64_t start_microseconds;  ///< on the DPA's clock
  std::uint64_t microseconds;
  std::uint64_t cycles;
  std::uint64_t instructions;

  bool operator==(const Execution&) const = default;
};

/// Follows one process's tracer buffer. Every read returns the whole buffer again, so this picks
/// out what is new, and pairs it.
class EventLog {
 public:
  struct News {
    std::vector<Execution> executions{};
    /// Pairs whose clock or cycles ran backwards.
    std::uint64_t bad_pairs = 0;
    /// The card has stopped recording, until the tracer is stopped and started again.
    bool full = false;
    /// The buffer holds something from after the last reset().
    bool has_records = false;
    /// How many records had to be paired.
    std::size_t paired = 0;
  };

  /// `capacity` is the buffer's size in records.
  News read(std::span<const Event> buffer, std::uint32_t capacity);

  /// All that is in the buffer is old: it predates us, or has been read before a re-arm, which may
  /// or may not empty the buffer.
  void reset(std::span<const Event> buffer);

 private:
  struct Thread {
    /// A schedule-in whose schedule-out is still to come.
    std::optional<Event> open;
    /// When the last execution that was counted began, and how many began in that microsecond.
    std::uint64_t last_start = 0;
    std::size_t began_then = 0;
  };

  /// Tells whether a part of the buffer still holds the same records.
  struct Prefix {
    std::size_t size = 0;  ///< up to its last record
    std::uint64_t checksum = 0;

    bool operator==(const Prefix&) const = default;
  };

  [[nodiscard]] bool is_fresh(const Event& event) const;
  [[nodiscard]] Prefix prefix_of(std::span<const Event> buffer, Prefix prefix) const;
  std::vector<Execution> pair(std::span<const Event> buffer, News& news);

  std::uint64_t old_until_ = 0;  ///< in microseconds
  std::size_t old_records_ = 0;
  Prefix paired_;
  std::map<std::uint32_t, Thread> threads_;
};

}  // namespace accelstat::dpa
