#include "collectors/feeds/socket/probe_hub.hpp"

#include <sys/eventfd.h>

#include <utility>

namespace accelstat::feeds {
namespace {

/// Of a device that is slow to take them. From half of this on, kernels are not told apart.
constexpr std::size_t kMostQueued = 65536;
/// So many entries of a batch are told apart for each tenant, however many the others have.
constexpr std::size_t kTenantsShare = 512;

/// Tenants come and go while a device is stalled, so only so many have a share.
constexpr std::size_t kMostShares = 256;

/// How many entries a tenant has in the batch; null once it is past its share.
std::size_t* share_of(ProbeBatch& batch, std::uint64_t tenant) {
  if (batch.entries.size() >= kMostShares && !batch.entries.contains(tenant)) return nullptr;
  std::size_t& entries = batch.entries[tenant];
  return entries < kTenantsShare ? &entries : nullptr;
}

bool would_wrap(std::uint64_t sum, std::uint64_t more) { return sum + more < sum; }

}  // namespace

ProbeHub::ProbeHub() : bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void ProbeHub::wake() const { ::eventfd_write(bell_.get(), 1); }

void ProbeHub::subscribe(const std::string& device, wire::Platform platform) {
  const std::lock_guard lock{mutex_};
  inboxes_[device].wish = {platform, true};
  wake();
}

void ProbeHub::withdraw(const std::string& device) {
  std::unique_lock lock{mutex_};
  Inbox& inbox = inboxes_[device];
  inbox.wish = {inbox.wish.platform};
  wake();
  turn_ended_.wait_until(lock, Clock::now() + std::chrono::seconds{1},
                         [&] { return !inbox.has_turn; });
}

ProbeBatch ProbeHub::take(const std::string& device) {
  const std::lock_guard lock{mutex_};
  return std::exchange(inboxes_[device].batch, {});
}

void ProbeHub::wish_for_trace(const std::string& device, std::uint64_t most_bytes) {
  const std::lock_guard lock{mutex_};
  if (std::exchange(inboxes_[device].wish.trace_bytes, most_bytes) != most_bytes) wake();
}

ProbeHub::Wishes ProbeHub::wishes() {
  const std::lock_guard lock{mutex_};
  eventfd_t rings = 0;
  ::eventfd_read(bell_.get(), &rings);
  Wishes wishes;
  for (const auto& [device, inbox] : inboxes_) wishes.emplace(device, inbox.wish);
  return wishes;
}

ProbeBatch* ProbeHub::open_batch(const std::string& device) {
  const auto inbox = inboxes_.find(device);
  return inbox != inboxes_.end() && inbox->second.wish.is_counting ? &inbox->second.batch : nullptr;
}

void ProbeHub::add(const std::string& device, Launcher launcher, const Launched& more) {
  const std::lock_guard lock{mutex_};
  ProbeBatch* batch = open_batch(device);
  if (batch == nullptr) return;
  auto& kernels = batch->kernels;
  std::size_t* share = share_of(*batch, launcher.tenant);
  const auto lacks_room = [&](std::size_t most) {
    return share == nullptr && kernels.size() >= most && !kernels.contains(launcher);
  };
  if (lacks_room(kMostQueued / 2)) launcher.kernel = 0;
  if (lacks_room(kMostQueued)) {
    batch->losses[kQueueLoss] += more.executions;
    return;
  }
  const auto [entry, is_new] = kernels.try_emplace(launcher);
  if (share != nullptr && is_new) ++*share;
  Launched& sum = entry->second;
  if (would_wrap(sum.nanoseconds, more.nanoseconds) || would_wrap(sum.waves, more.waves)) {
    ++batch->losses[kImplausibleLoss];
    return;
  }
  sum.executions += more.executions;
  sum.nanoseconds += more.nanoseconds;
  sum.waves += more.waves;
}

void ProbeHub::add(const std::string& device, std::uint64_t tenant, ranges::Sums<Who>::Key key,
                   const ranges::Sum& more) {
  const std::lock_guard lock{mutex_};
  ProbeBatch* batch = open_batch(device);
  if (batch == nullptr) return;
  auto& sums = batch->ranges;
  std::size_t* share = share_of(*batch, tenant);
  const std::size_t before = sums.by_key.size();
  ranges::Sum& sum = share != nullptr ? sums.by_key[std::move(key)] : sums.at(std::move(key));
  if (share != nullptr) *share += sums.by_key.size() - before;
  if (would_wrap(sum.nanoseconds, more.nanoseconds)) {
    ++batch->losses[kImplausibleLoss];
  } else {
    sum += more;
  }
}

void ProbeHub::add(const std::string& device, Who who, timeline::Span span) {
  const std::lock_guard lock{mutex_};
  if (ProbeBatch* batch = open_batch(device)) batch->spans.add(std::move(who), std::move(span));
}

void ProbeHub::drop_spans(const std::string& device, std::uint64_t count) {
  const std::lock_guard lock{mutex_};
  if (ProbeBatch* batch = open_batch(device)) batch->spans.dropped += count;
}

void ProbeHub::lose(const std::string& device, std::string_view reason, std::uint64_t count) {
  const std::lock_guard lock{mutex_};
  if (ProbeBatch* batch = open_batch(device)) batch->losses[reason] += count;
}

void ProbeHub::close(const std::string& device, std::uint64_t connection) {
  const std::lock_guard lock{mutex_};
  ProbeBatch* batch = open_batch(device);
  if (batch != nullptr && batch->closed.size() < kMostQueued) batch->closed.push_back(connection);
}

std::uint64_t ProbeHub::begin_turn(const std::string& device) {
  const std::lock_guard lock{mutex_};
  Inbox& inbox = inboxes_[device];
  // The device may have renewed its wish before it has seen the last turn's end.
  inbox.has_turn = inbox.wish.trace_bytes > 0 && !inbox.batch.has_turn_ended;
  return inbox.has_turn ? inbox.wish.trace_bytes : 0;
}

void ProbeHub::end_turn(const std::string& device, std::optional<ProbeTrace> trace) {
  const std::lock_guard lock{mutex_};
  Inbox& inbox = inboxes_[device];
  inbox.has_turn = false;
  turn_ended_.notify_all();
  if (std::exchange(inbox.wish.trace_bytes, 0) == 0) return;
  inbox.batch.has_turn_ended = true;
  inbox.batch.trace = std::move(trace);
  wake();
}

}  // namespace accelstat::feeds
