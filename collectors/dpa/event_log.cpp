#include "collectors/dpa/event_log.hpp"

#include <algorithm>
#include <utility>

namespace accelstat::dpa {
namespace {

using Type = Event::Type;

/// Cards have been seen to stop here, so that is taken as full even if more was asked for.
constexpr std::size_t kUsualCapacity = 2048;
/// Stands for the cycles of a bad pair, which goes through the same sieve so as to count once.
constexpr std::uint64_t kBackwards = ~std::uint64_t{0};

bool is_record(const Event& event) {
  constexpr std::uint64_t kUnset = std::uint64_t{1} << 48U;
  return event.microseconds != 0 && event.microseconds < kUnset && event.type != Type::buffer_full;
}

/// As documented, a pair has types, a unit and a sample number. As seen on a card, it has no types
/// and only a number of its own where the unit should be.
bool is_pair(const Event& in, const Event& out) {
  if (in.type == Type::empty && out.type == Type::empty) return in.unit == out.unit && in != out;
  return in.type == Type::in && out.type == Type::out && in.unit == out.unit &&
         in.sample == out.sample;
}

bool is_at_capacity(std::span<const Event> buffer, std::size_t capacity) {
  if (std::ranges::count(buffer, Type::buffer_full, &Event::type) > 0) return true;
  std::size_t used = buffer.size();
  while (used > 0 && !is_record(buffer[used - 1])) --used;
  return used >= capacity / 2 * 2 || used == kUsualCapacity;
}

}  // namespace

void EventLog::reset(std::span<const Event> buffer) {
  *this = {};
  for (const Event& event : buffer) {
    if (!is_record(event)) continue;
    old_until_ = std::max(old_until_, event.microseconds);
    ++old_records_;
  }
}

bool EventLog::is_fresh(const Event& event) const {
  return is_record(event) && event.microseconds > old_until_;
}

EventLog::Prefix EventLog::prefix_of(std::span<const Event> buffer, Prefix prefix) const {
  for (std::size_t index = prefix.size; index < buffer.size(); ++index) {
    const Event& event = buffer[index];
    if (!is_fresh(event)) continue;
    prefix = {index + 1, (prefix.checksum * 31) + event.microseconds + event.cycles + event.unit};
  }
  return prefix;
}

EventLog::News EventLog::read(std::span<const Event> buffer, std::uint32_t capacity) {
  // As a rule the card has only appended. If not, all is paired again, and what is old is skipped.
  const bool has_only_grown = paired_.size > 0 && paired_.size <= buffer.size() &&
                              prefix_of(buffer.first(paired_.size), {}) == paired_;
  const std::span<const Event> unpaired = buffer.subspan(has_only_grown ? paired_.size : 0);
  paired_ = prefix_of(buffer, has_only_grown ? paired_ : Prefix{});
  News news{.has_records = paired_.size > 0};

  // Runs of one microsecond keep the order of the buffer, which is the same at every read.
  std::multimap<std::uint64_t, Execution> by_start;
  for (const Execution& execution : pair(unpaired, news)) {
    by_start.emplace(execution.start_microseconds, execution);
  }
  std::map<std::uint32_t, std::size_t> seen_then;
  for (const auto& [start, execution] : by_start) {
    Thread& thread = threads_[execution.thread];
    if (start < thread.last_start) continue;
    if (start > thread.last_start) {
      thread.last_start = start;
      thread.began_then = seen_then[execution.thread] = 0;
    }
    if (!has_only_grown && ++seen_then[execution.thread] <= thread.began_then) continue;
    ++thread.began_then;
    if (execution.cycles == kBackwards) {
      ++news.bad_pairs;
    } else {
      news.executions.push_back(execution);
    }
  }

  // If some old records have gone and others are left, the card is still writing over them.
  const auto old = static_cast<std::size_t>(std::ranges::count_if(buffer, [&](const Event& event) {
    return is_record(event) && event.microseconds <= old_until_;
  }));
  news.full = is_at_capacity(buffer, capacity) && (old == 0 || old == old_records_);
  return news;
}

std::vector<Execution> EventLog::pair(std::span<const Event> buffer, News& news) {
  std::vector<Execution> executions;
  for (const Event& event : buffer) {
    if (!is_fresh(event)) continue;
    ++news.paired;
    // A buffer may begin on a schedule-out. That one stays open until the next record replaces it.
    const std::optional<Event> in = std::exchange(threads_[event.thread].open, event);
    if (!in || !is_pair(*in, event)) continue;
    threads_[event.thread].open.reset();
    const bool backwards = event.microseconds < in->microseconds || event.cycles < in->cycles;
    const std::uint32_t instructions = event.instructions - in->instructions;  // wraps at 32 bits
    executions.push_back({event.thread, in->microseconds, event.microseconds - in->microseconds,
                          backwards ? kBackwards : event.cycles - in->cycles, instructions});
  }
  return executions;
}

}  // namespace accelstat::dpa
