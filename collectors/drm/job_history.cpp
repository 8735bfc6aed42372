#include "collectors/drm/job_history.hpp"

#include <algorithm>

namespace accelstat::drm {
namespace {

using namespace std::chrono_literals;
using Verdict = JobHistory::Verdict;
using Kind = Verdict::Kind;

/// After a gap, jobs that we never saw may still run. Most are over in this time.
constexpr Duration kSettling = 100ms;
/// How long a process is remembered after its last job.
constexpr Duration kMemory = 10min;
/// A driver may add a job's time only at its end, so some is carried from poll to poll.
constexpr Duration kMostCredit = 1s;

/// What is certain if both hold.
Verdict both(const Verdict& one, const Verdict& other) {
  if (one.kind != Kind::alone || other.kind != Kind::alone) {
    return one.kind > other.kind ? one : other;
  }
  const host::Identity& a = *one.who;
  const host::Identity& b = *other.who;
  const bool same_process = a.process && b.process && a.process->is(*b.process);
  if (a.thread && b.thread && a.thread->is(*b.thread) && (same_process || a == b)) return one;
  if (!same_process) return {Kind::shared};
  if (!a.thread || !b.thread) return a.thread ? other : one;
  return {Kind::alone, std::make_shared<host::Identity>(a.without_thread())};
}

}  // namespace

void JobHistory::lose_track(Time time) {
  jobs_.clear();
  users_.clear();
  changes_.clear();
  blind_until_ = time + kSettling;
  record(time);
}

void JobHistory::open(std::uint64_t job, const IdentityPtr& who, Time time) {
  jobs_[job] = who;
  User& user = users_[who.get()];
  user.who = who;
  if (++user.open_jobs > 1) return;
  user.credited_until = time;
  record(time);
}

void JobHistory::close(std::uint64_t job, Time time) {
  const auto closed = jobs_.extract(job);
  if (!closed) return;
  const IdentityPtr& who = closed.mapped();
  User& user = users_.at(who.get());
  if (--user.open_jobs > 0) return;
  credit(user, time);
  users_.erase(who.get());
  record(time);
}

void JobHistory::credit(User& user, Time time) {
  const Duration open = time - std::exchange(user.credited_until, time);
  if (keeps_history_ && user.who && user.who->process) credits_[user.who->process->id] += open;
}

void JobHistory::record(Time time) {
  if (!keeps_history_) return;
  Verdict verdict;
  for (const auto& [key, user] : users_) {
    verdict = both(verdict, user.who ? Verdict{Kind::alone, user.who} : Verdict{Kind::shared});
    if (verdict.kind == Kind::shared) break;
  }
  changes_.push_back({changes_.empty() ? time : std::max(time, changes_.back().time), verdict});
}

void JobHistory::set_known_until(std::optional<Time> time) {
  known_until_ = time;
  std::erase_if(submissions_,
                [&](const auto& entry) { return !time || *time - entry.second > kMemory; });
  if (!time) return;
  for (auto& [key, user] : users_) credit(user, *time);
}

void JobHistory::add_busy(const IdentityPtr& process, std::uint64_t busy_ns) {
  if (!keeps_history_ || !process || busy_ns == 0) return;
  // Its clock and ours may differ a little.
  credits_[process->process.value().id] -= std::chrono::nanoseconds{busy_ns - (busy_ns / 100)};
}

std::set<std::uint64_t> JobHistory::submitters_since(Time since) const {
  std::set<std::uint64_t> pids;
  for (const auto& [pid, time] : submissions_) {
    if (time >= since) pids.insert(pid);
  }
  return pids;
}

Verdict JobHistory::who_ran(Time from, Time to) const {
  auto change = std::ranges::upper_bound(changes_, from, {}, &Change::time);
  if (!known_until_ || to > *known_until_ || from < blind_until_ || change == changes_.begin()) {
    return {Kind::unknown};
  }
  Verdict verdict;
  for (--change; change != changes_.end() && change->time <= to; ++change) {
    verdict = both(verdict, change->verdict);
  }
  return verdict;
}

std::set<std::uint64_t> JobHistory::take_untraced_processes() {
  std::set<std::uint64_t> untraced;
  for (auto& [pid, credit] : credits_) {
    if (credit < Duration{}) untraced.insert(pid);
    credit = std::min(credit, kMostCredit);
  }
  std::erase_if(credits_, [&](const auto& entry) {
    return untraced.contains(entry.first) || !submissions_.contains(entry.first);
  });
  return untraced;
}

void JobHistory::keep_history(bool keep) {
  keeps_history_ = keep;
  changes_.clear();
  credits_.clear();
  if (known_until_) record(*known_until_);
}

void JobHistory::forget_before(Time time) {
  while (changes_.size() > 1 && changes_[1].time <= time) changes_.pop_front();
}

}  // namespace accelstat::drm
