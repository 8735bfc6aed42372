#include "probes/ranges/thread_ranges.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "probes/client/link.hpp"
#include "probes/ranges/figures.hpp"

namespace accelstat::ranges {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

bool is_same_tag(const char* kept, const char* given) {
  return std::strncmp(kept, given, wire::kLongestText) == 0;
}

std::string key_of(std::uint16_t channel, std::string_view text) {
  return std::string(1, static_cast<char>(channel)).append(text);
}

}  // namespace

ThreadRanges::ThreadRanges(const Settings& settings, Outbox& outbox, Tools& tools)
    : settings_(settings),
      outbox_(outbox),
      tools_(tools),
      id_(static_cast<std::uint64_t>(::syscall(SYS_gettid))),
      // So that one thread's handle ends no range of another, or of a forked child.
      serial_(id_ << 41U) {
  open_.reserve(16);
}

timeline::Track ThreadRanges::lane() {
  // A thread often names itself a moment after its start.
  if (const Time now = Clock::now(); now >= next_naming_) {
    std::array<char, 17> name{};
    ::prctl(PR_GET_NAME, name.data());
    name_ = name.data();
    next_naming_ = now + std::chrono::milliseconds{100};
  }
  return {id_, name_};
}

ThreadRanges::Tag& ThreadRanges::add_tag(std::uint16_t channel, std::string_view text) {
  const std::lock_guard lock{mutex_};
  auto& [key, tag] = *tags_.try_emplace(key_of(channel, text)).first;
  tag.text = &key[1];
  tag.channel = channel;
  return tag;
}

/// Null if there is no room for it.
inline ThreadRanges::Tag* ThreadRanges::find_tag(const Call& call) {
  const std::uint64_t hash =
      (reinterpret_cast<std::uintptr_t>(call.tag) + call.channel) * 0x9E3779B97F4A7C15U;
  Tag*& recent = recent_[hash >> 57U];
  if (recent != nullptr && recent->channel == call.channel && is_same_tag(recent->text, call.tag))
      [[likely]] {
    return recent;
  }
  recent = search_tag(call);
  return recent;
}

[[gnu::noinline]] ThreadRanges::Tag* ThreadRanges::search_tag(const Call& call) {
  const KeptErrno kept;
  const std::string_view text = kept_of(call.tag);
  const auto known = tags_.find(key_of(call.channel, text));
  if (known != tags_.end()) return &known->second;
  return tags_.size() < kMostTags ? &add_tag(call.channel, text) : nullptr;
}

void ThreadRanges::mark(const Call& call) {
  if (tools_.is_any_on()) tools_.mark(call);
  if (!outbox_.wants_records) return;
  Record record{timeline::Kind::marker, call, lane()};
  record.start_ns = probes::nanoseconds_now();
  add_figures(settings_, call.channel, Moment::begin, record.figures);
  outbox_.add(std::move(record));
}

std::uint64_t ThreadRanges::begin(const Call& call) {
  Tag* tag = find_tag(call);
  if (tag == nullptr || open_.size() == kMostNested || tools_.is_any_on() ||
      outbox_.wants_records.load(kRelaxed)) [[unlikely]] {
    begin_slowly(call, tag);
  } else {
    open_.push_back({tag, ++serial_, 0, nullptr});
  }
  open_.back().start_ns = probes::nanoseconds_now();
  return serial_;
}

[[gnu::noinline]] void ThreadRanges::begin_slowly(const Call& call, Tag* tag) {
  const KeptErrno kept;
  if (open_.size() == kMostNested) {
    open_.erase(open_.begin());
    outbox_.drop(wire::Drop::unfinished);
  }
  std::unique_ptr<Record> record;
  if (tag == nullptr || outbox_.wants_records) {
    record = std::make_unique<Record>(timeline::Kind::range, call, lane());
    add_figures(settings_, call.channel, Moment::begin, record->figures);
  }
  open_.push_back({tag != nullptr ? tag : &add_tag(call.channel, kOverflowTag), ++serial_, 0,
                   std::move(record)});
  if (tools_.is_any_on()) tools_.push(call);
}

template <class Is>
void ThreadRanges::end_where(Is is_it) {
  const std::uint64_t now_ns = probes::nanoseconds_now();
  std::size_t depth = open_.size();
  while (depth > 0 && !is_it(open_[depth - 1])) --depth;
  if (depth == 0) [[unlikely]] {
    outbox_.drop(wire::Drop::unmatched_end);
    return;
  }
  while (open_.size() >= depth) close_innermost(now_ns);
}

void ThreadRanges::end(std::uint16_t channel, const char* tag) {
  end_where([=](const Open& open) {
    return open.tag->channel == channel && is_same_tag(open.text(), tag);
  });
}

void ThreadRanges::end(std::uint64_t serial) {
  end_where([=](const Open& open) { return open.serial == serial; });
}

inline void ThreadRanges::close_innermost(std::uint64_t now_ns) {
  Open& open = open_.back();
  const std::uint64_t nanoseconds = now_ns - open.start_ns;
  Tag& tag = *open.tag;
  tag.nanoseconds.store(tag.nanoseconds.load(kRelaxed) + nanoseconds, kRelaxed);
  tag.completed.store(tag.completed.load(kRelaxed) + 1, std::memory_order_release);
  if (tools_.is_any_on() || outbox_.wants_records.load(kRelaxed)) [[unlikely]] {
    report(open, nanoseconds);
  }
  open_.pop_back();
}

[[gnu::noinline]] void ThreadRanges::report(Open& open, std::uint64_t nanoseconds) {
  const KeptErrno kept;
  if (tools_.is_any_on()) tools_.pop();
  if (!outbox_.wants_records) return;
  // One that began before the timeline did has only its tag.
  const Call bare{open.tag->channel, 0, open.text(), nullptr, nullptr, nullptr};
  Record record =
      open.record ? std::move(*open.record) : Record{timeline::Kind::range, bare, lane()};
  record.start_ns = open.start_ns;
  record.nanoseconds = nanoseconds;
  add_figures(settings_, record.channel, Moment::end, record.figures);
  outbox_.add(std::move(record));
}

void ThreadRanges::count_open() { outbox_.drop(wire::Drop::unfinished, open_.size()); }

void ThreadRanges::finish() {
  count_open();
  has_finished_ = true;
}

bool ThreadRanges::harvest(Sums<std::uint64_t>& sums) {
  const bool goes_on = !has_finished_;
  const std::lock_guard lock{mutex_};
  for (auto& [key, tag] : tags_) {
    const Sum now{tag.completed.load(std::memory_order_acquire), tag.nanoseconds.load(kRelaxed)};
    if (now.completed == tag.harvested.completed) continue;
    const Sum before = std::exchange(tag.harvested, now);
    sums.add({id_, tag.channel, tag.text},
             {now.completed - before.completed, now.nanoseconds - before.nanoseconds});
  }
  return goes_on;
}

}  // namespace accelstat::ranges
