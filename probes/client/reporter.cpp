#include "probes/client/reporter.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "probes/client/environment.hpp"

namespace accelstat::probes {
namespace {

using wire::Drop;
using wire::make;

// NOLINTNEXTLINE(*-avoid-non-const-global-variables): pthread_atfork passes no argument
Reporter* started_reporter;

constexpr std::uint64_t bit(std::uint32_t gpu) {
  return std::uint64_t{1} << (gpu % wire::kMostGpus);
}

constexpr std::size_t kLargestName = sizeof(wire::KernelName) + kernel_names::kLongestName;

}  // namespace

void Reporter::find_daemon() {
  link_.find_socket();
  keeps_names_ = switch_variable("ACCELSTAT_PROBE_NAMES", link_.daemon_takes_names());
}

void Reporter::start(wire::Platform platform, const Hooks& hooks) {
  if (started_reporter != nullptr) return;
  started_reporter = this;
  platform_ = platform;
  hooks_ = hooks;
  ::pthread_atfork(nullptr, nullptr, leave_to_parent);
  start_thread();
}

void Reporter::resume_in_child() {
  if (is_in_forked_child_.exchange(false)) start_thread();
}

void Reporter::start_thread() {
  const int programs_errno = errno;
  last_seen_daemon_ = milliseconds_now();
  // At once, so that the daemon sees the process even if it is over in a moment.
  reconnect();
  pid_ = ::getpid();

  // The thread must take none of the program's signals. On Linux this sets one thread's mask.
  sigset_t all;
  sigset_t programs;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &programs);  // NOLINT(concurrency-mt-unsafe)
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  ::pthread_create(&thread, &attributes, run, this);  // without it, finish() still reports
  ::pthread_attr_destroy(&attributes);
  ::sigprocmask(SIG_SETMASK, &programs, nullptr);  // NOLINT(concurrency-mt-unsafe)
  errno = programs_errno;
}

/// Most children only call exec, so a child gets no thread and no connection yet.
void Reporter::leave_to_parent() {
  Reporter& reporter = *started_reporter;
  reporter.is_in_forked_child_ = true;
  reporter.is_busy_ = false;
  reporter.link_.leave_to_parent();
  reporter.introduced_ = 0;
  reporter.backlog.clear_after_fork();
}

bool Reporter::enter() { return !is_busy_.exchange(true, std::memory_order_acquire); }

void* Reporter::run(void* self) {
  ::prctl(PR_SET_NAME, "accelstat");
  Reporter& reporter = *static_cast<Reporter*>(self);
  pollfd daemon{-1, POLLIN, 0};
  // Once finish() has entered, it never leaves.
  while (!reporter.has_finished_ && reporter.enter()) {
    reporter.round(false);
    daemon.fd = reporter.link_.descriptor();
    reporter.is_busy_.store(false, std::memory_order_release);
    // A peer that never stops talking must not keep us spinning.
    if (::poll(&daemon, 1, kRoundMilliseconds) != 0) ::poll(nullptr, 0, 5);
  }
  return nullptr;
}

void Reporter::finish() {
  if (::getpid() != pid_ || has_finished_.exchange(true)) return;
  // A round takes well under a millisecond, unless it is stuck in the vendor's library.
  constexpr int kMostWaits = 200;
  for (int waits = 0; !enter(); ++waits) {
    if (waits == kMostWaits) return;
    ::poll(nullptr, 0, 1);
  }
  round(true);
}

void Reporter::set_trouble(wire::Fault fault, std::uint32_t detail) {
  trouble_ = static_cast<std::uint32_t>(fault) | (std::uint64_t{detail} << 32U);
}

void Reporter::round(bool is_last) {
  listen();
  hooks_.collect(is_last);
  if (link_.descriptor() < 0) reconnect();
  report();
  for (int tries = 0; is_last && is_refused() && tries < kLastTries; ++tries) {
    reconnect();
    report();
  }
  if (is_last) return;
  const std::uint64_t now = milliseconds_now();
  if (link_.descriptor() >= 0) last_seen_daemon_ = now;
  hooks_.follow(!is_unwanted_ && now - last_seen_daemon_ < kLongestAloneMilliseconds);
}

bool Reporter::is_refused() { return link_.descriptor() < 0 && link_.why_alone() == Drop::refused; }

void Reporter::reconnect() {
  const std::span<const char> unsent = link_.take_unsent();
  for_each<wire::Kernels>(unsent, [this](const wire::Kernels& lost) {
    backlog.drop(lost.gpu, link_.why_alone(), lost.executions);
  });
  for_each<wire::Dropped>(unsent, [this](const wire::Dropped& lost) {
    backlog.drop(lost.gpu, lost.reason, lost.count);
  });
  for (std::uint32_t gpu = 0; gpu < wire::kMostGpus && hooks_.take_grant != nullptr; ++gpu) {
    if ((introduced_ & bit(gpu)) != 0) hooks_.take_grant(make<wire::TraceGrant>(gpu, 0U));
  }
  introduced_ = grants_ended_ = trouble_sent_ = 0;
  ++connection_;
  if (link_.was_refused() && !has_finished_) return;
  backlog.keeps_dispatches = link_.connect(platform_);
  if (!backlog.keeps_dispatches) forget_backlog();
}

/// A daemon counts only what was done while it ran.
void Reporter::forget_backlog() {
  for (std::size_t shard = 0; shard < Backlog::kShards; ++shard) {
    for (const Backlog::Entry& entry : std::span{entries_.data(), backlog.take(shard, entries_)}) {
      backlog.drop(entry.gpu, link_.why_alone(), entry.executions);
    }
  }
  backlog.dispatches.clear();
}

void Reporter::listen() {
  link_.listen([this](std::span<const char> packet) {
    for_each<wire::Wanted>(packet,
                           [this](const auto& said) { is_unwanted_ = said.is_wanted == 0; });
    for_each<wire::Timeline>(
        packet, [this](const auto& said) { backlog.keeps_dispatches = said.is_written != 0; });
    for_each<wire::TraceGrant>(packet, [this](const wire::TraceGrant& grant) {
      if (hooks_.take_grant != nullptr && grant.gpu < wire::kMostGpus) hooks_.take_grant(grant);
    });
  });
}

/// While the daemon is slow to take a packet, the rest goes on adding up in the backlog.
void Reporter::report() {
  if (link_.descriptor() < 0 || !link_.flush()) return;
  if (const std::uint64_t trouble = trouble_; trouble != trouble_sent_) {
    trouble_sent_ = trouble;
    link_.add(make<wire::Trouble>(static_cast<wire::Fault>(trouble & UINT32_MAX),
                                  static_cast<std::uint32_t>(trouble >> 32U)));
  }
  for (std::uint32_t gpu = 0; gpu < wire::kMostGpus; ++gpu) {
    if ((grants_ended_ & introduced_ & bit(gpu)) != 0) link_.add(make<wire::GrantEnded>(gpu));
  }
  grants_ended_ = 0;
  // All that it could use: while any of them is counted, the daemon must keep us on.
  for (std::uint32_t gpu = 0; gpu < wire::kMostGpus; ++gpu) {
    if (!introduce(gpu)) break;
  }
  report_kernels();
  if (link_.flush()) report_drops();
  if (link_.flush()) report_dispatches();
}

bool Reporter::introduce(std::uint32_t gpu) {
  if ((introduced_ & bit(gpu)) != 0) return true;
  auto description = make<wire::Gpu>(gpu, 0U, decltype(wire::Gpu::address){});
  if (!hooks_.describe(gpu, description)) return false;
  link_.add(description);
  introduced_ |= bit(gpu);
  return true;
}

void Reporter::report_kernels() {
  static_assert((Backlog::kMostInShard * sizeof(wire::Kernels)) +
                    (wire::kMostGpus * sizeof(wire::Gpu)) <=
                wire::kLargestPacket);
  for (std::size_t shard = 0; shard < Backlog::kShards && link_.flush(); ++shard) {
    const std::span entries{entries_.data(), backlog.take(shard, entries_)};
    const bool are_named = !keeps_names_ || send_names(entries);
    for (const Backlog::Entry& entry : entries) {
      if (are_named && introduce(entry.gpu)) {
        link_.add(make<wire::Kernels>(entry.gpu, entry.thread, entry.kernel, entry.executions,
                                      entry.nanoseconds, entry.waves));
      } else {
        backlog.add(entry);
      }
    }
  }
}

/// Returns whether they have all gone, and left the packet empty.
bool Reporter::send_names(std::span<const Backlog::Entry> entries) {
  for (const Backlog::Entry& entry : entries) {
    if (link_.room() < kLargestName && !link_.flush()) return false;
    add_name(entry.kernel);
  }
  return link_.flush();
}

void Reporter::add_name(std::uint64_t kernel) {
  const std::string_view name = keeps_names_ ? names.take_unsent(kernel, connection_) : "";
  if (name.empty()) return;
  auto record =
      make<wire::KernelName>(static_cast<std::uint16_t>(name.size()), std::uint16_t{0}, kernel);
  record.header.size += record.text_size;
  link_.add(record);
  link_.add_bytes(name);
}

void Reporter::report_drops() {
  for (std::uint32_t gpu = 0; gpu < wire::kMostGpus; ++gpu) {
    for (std::uint32_t index = 0; index < wire::kDropReasons; ++index) {
      const auto reason = static_cast<Drop>(index);
      std::atomic<std::uint64_t>& count = backlog.dropped(gpu, reason);
      if (count == 0 || !introduce(gpu)) continue;
      link_.add(make<wire::Dropped>(gpu, reason, 0U, count.exchange(0)));
    }
  }
}

/// They come last, and those that find no room wait for the next round.
void Reporter::report_dispatches() {
  const std::uint64_t deadline = milliseconds_now() + (has_finished_ ? 200 : 30);
  if (!backlog.keeps_dispatches) backlog.dispatches.clear();
  while (!backlog.dispatches.is_empty() && link_.has_slack_by(deadline)) add_dispatches();
  link_.flush();
}

void Reporter::add_dispatches() {
  const std::uint64_t vendors_now = hooks_.read_clock();
  const std::uint64_t now = nanoseconds_now();
  for (wire::Dispatch dispatch{};
       link_.room() >= sizeof dispatch + kLargestName && backlog.dispatches.take(dispatch);) {
    if (vendors_now == 0 || (introduced_ & bit(dispatch.gpu)) == 0) {
      backlog.drop(dispatch.gpu, Drop::timeline, 1);
      continue;
    }
    dispatch.start_ns = dispatch.start_ns == 0 ? now : dispatch.start_ns + now - vendors_now;
    add_name(dispatch.kernel);
    link_.add(dispatch);
  }
}

bool Reporter::send_trace(const wire::Trace& trace, int memory) {
  return link_.flush() && link_.send_with(trace, memory);
}

void Reporter::end_grant(std::uint32_t gpu) { grants_ended_ |= bit(gpu); }

}  // namespace accelstat::probes
