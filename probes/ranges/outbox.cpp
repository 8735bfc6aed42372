#include "probes/ranges/outbox.hpp"

#include <accelstat/ranges.h>

#include <utility>

namespace accelstat::ranges {

Record::Record(timeline::Kind kind, const Call& call, timeline::Track thread)
    : kind(kind),
      channel(call.channel),
      level(call.level),
      tag(kept_of(call.tag)),
      payload(kept_of(call.payload)),
      function(kept_of(call.function)),
      device(call.device != nullptr ? kept_of(call.device) : "CPU"),
      thread(std::move(thread)) {}

bool Record::is_filtered_out() const { return accelstat_is_kept(channel, level) == 0; }

void Outbox::add(Record record) {
  const std::lock_guard lock{mutex_};
  if (harvest_.records.size() >= kMostRecords) {
    ++harvest_.drops[wire::Drop::timeline];
    return;
  }
  harvest_.records.push_back(std::move(record));
  if (harvest_.records.size() != wake_at_) return;
  is_woken_ = true;
  woken_.notify_one();
}

void Outbox::count(std::uint64_t thread, Record record) {
  {
    const std::lock_guard lock{mutex_};
    harvest_.sums.add({thread, record.channel, record.tag}, {1, record.nanoseconds});
  }
  if (wants_records) add(std::move(record));
}

void Outbox::drop(wire::Drop reason, std::uint64_t count) {
  const std::lock_guard lock{mutex_};
  harvest_.drops[reason] += count;
}

void Outbox::wait(Duration longest) {
  std::unique_lock lock{mutex_};
  woken_.wait_for(lock, longest, [this] { return std::exchange(is_woken_, false); });
}

void Outbox::wake() {
  const std::lock_guard lock{mutex_};
  is_woken_ = true;
  woken_.notify_one();
}

Harvest Outbox::take() {
  const std::lock_guard lock{mutex_};
  return std::exchange(harvest_, {});
}

}  // namespace accelstat::ranges
