#include "collectors/ranges/pairing.hpp"

#include <algorithm>

#include "common/base/counts.hpp"
#include "common/timeline/range_arguments.hpp"

namespace accelstat::ranges {
namespace {

/// Whether two tasks of one id are known to be two. One that has just ended has no known birth.
bool are_two(const host::HostTask& one, const host::HostTask& other) {
  return one.born != other.born && one.born != 0 && other.born != 0;
}

}  // namespace

timeline::Span Paired::span() const {
  return {kind, tag, start_ns, nanoseconds, arguments_of({channel})};
}

void Pairing::add(std::uint64_t time_ns, const host::IdentityPtr& who, const Marker& marker) {
  const auto begun = [&](timeline::Kind kind) {
    return Paired{who, kind, marker.channel, std::string{marker.tag}, time_ns};
  };
  const auto key = [&] {
    // In two containers, two processes may both call themselves 1.
    const std::uint64_t process = who->process ? who->process->id : marker.pid;
    return marker.track.empty() ? AsyncKey{process, marker.cookie, marker.channel, marker.tag}
                                : AsyncKey{process, marker.cookie, UINT16_MAX, marker.track};
  };
  switch (marker.type) {
    case Marker::Type::begin:
      push(begun(timeline::Kind::range));
      break;
    case Marker::Type::end:
      complete(pop(*who->thread), time_ns);
      break;
    case Marker::Type::async_begin:
      begin_async(key(), begun(timeline::Kind::async_range));
      break;
    case Marker::Type::async_end:
      complete(async_.take(key()), time_ns);
      break;
    case Marker::Type::instant:
      take_(begun(timeline::Kind::marker));
  }
}

void Pairing::begin_async(const AsyncKey& key, Paired range) {
  if (async_.contains(key)) {
    const auto& before = async_.at(key).who->process;
    if (!before || !range.who->process || !are_two(*before, *range.who->process)) return;
    async_.take(key);
    ++losses_.unfinished;  // by the id's last owner
  }
  if (async_.add(key, std::move(range))) ++losses_.unfinished;
}

void Pairing::complete(std::optional<Paired> range, std::uint64_t time_ns) {
  if (!range) {
    ++losses_.unmatched_ends;
    return;
  }
  range->nanoseconds = growth(range->start_ns, time_ns);
  take_(*range);
}

void Pairing::push(Paired range) {
  if (stacked_ >= kMostOpen) abandon_stalest();
  std::vector<Paired>& stack = stacks_[range.who->thread->id];
  if (stack.size() == kMostNested) {
    stack.erase(stack.begin());
    --stacked_;
    ++losses_.unfinished;
  }
  stack.push_back(std::move(range));
  ++stacked_;
}

std::optional<Paired> Pairing::pop(const host::HostTask& thread) {
  const auto found = stacks_.find(thread.id);
  if (found == stacks_.end()) return std::nullopt;
  Paired range = std::move(found->second.back());
  found->second.pop_back();
  --stacked_;
  if (found->second.empty()) stacks_.erase(found);
  if (!are_two(*range.who->thread, thread)) return range;
  ++losses_.unfinished;  // by the id's last owner
  return std::nullopt;
}

/// The half of the threads that began a range longest ago. Most of them have ended.
void Pairing::abandon_stalest() {
  std::vector<std::uint64_t> times;
  times.reserve(stacks_.size());
  for (const auto& [thread, stack] : stacks_) times.push_back(stack.back().start_ns);
  const auto middle = times.begin() + (std::ssize(times) / 2);
  std::ranges::nth_element(times, middle);
  std::erase_if(stacks_, [&](const auto& entry) {
    if (entry.second.back().start_ns > *middle) return false;
    stacked_ -= entry.second.size();
    losses_.unfinished += entry.second.size();
    return true;
  });
}

void Pairing::abandon_all() {
  losses_.unfinished += std::exchange(stacked_, 0) + async_.size();
  stacks_.clear();
  async_.clear();
}

}  // namespace accelstat::ranges
