#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/condition.hpp"
#include "common/base/counts.hpp"
#include "common/protocol/sums.hpp"
#include "common/timeline/span.hpp"
#include "probes/ranges/call.hpp"

namespace accelstat::ranges {

/// One range or marker, for a timeline.
struct Record {
  Record(timeline::Kind kind, const Call& call, timeline::Track thread);

  [[nodiscard]] bool is_filtered_out() const;

  timeline::Kind kind;
  std::uint16_t channel;
  unsigned level;
  std::string tag, payload, function, device;
  timeline::Track thread;
  std::uint64_t start_ns = 0;
  std::uint64_t nanoseconds = 0;
  std::vector<timeline::Argument> figures{};
};

using Drops = Counts<wire::Drop, wire::kDropReasons>;

/// All that has ended in one round.
struct Harvest {
  Sums<std::uint64_t> sums;
  std::vector<Record> records;
  Drops drops;
};

/// Where the program's threads leave things for the library's.
class Outbox {
 public:
  static constexpr std::size_t kMostRecords = 65536;

  /// With `wake_at` records, the round ends early.
  explicit Outbox(std::size_t wake_at) : wake_at_(wake_at) {}

  void add(Record record);
  /// Counts a range that no thread's own table holds, and keeps it too if records are wanted.
  void count(std::uint64_t thread, Record record);
  void drop(wire::Drop reason, std::uint64_t count = 1);

  void wait(Duration longest);
  void wake();
  Harvest take();

  /// Whether any timeline is being written.
  std::atomic<bool> wants_records = false;

 private:
  std::size_t wake_at_;
  std::mutex mutex_;
  Condition woken_;
  bool is_woken_ = false;
  Harvest harvest_;
};

}  // namespace accelstat::ranges
