#include "collectors/host/probe_server/probe_hub.hpp"

#include <sys/eventfd.h>

#include <utility>

namespace accelstat::host {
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

/// Null if the batch is full.
LaunchTotals* entry_for(ProbeBatch& batch, LaunchKey launcher) {
  auto& kernels = batch.kernels;
  if (std::size_t* share = share_of(batch, launcher.tenant)) {
    if (!kernels.contains(launcher)) ++*share;
    return &kernels[launcher];
  }
  if (kernels.size() >= kMostQueued / 2 && !kernels.contains(launcher)) {
    launcher.kernel = 0;
    launcher.name = nullptr;
  }
  return kernels.size() < kMostQueued || kernels.contains(launcher) ? &kernels[launcher] : nullptr;
}

bool would_wrap(std::uint64_t sum, std::uint64_t more) { return sum + more < sum; }

}  // namespace

ProbeHub::ProbeHub() : wake_fd_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void ProbeHub::wake() const { ::eventfd_write(wake_fd_.get(), 1); }

void ProbeHub::subscribe(const std::string& device, wire::Platform platform) {
  const std::lock_guard lock{mutex_};
  inboxes_[device].subscription = {platform, true};
  wake();
}

void ProbeHub::withdraw(const std::string& device) {
  std::unique_lock lock{mutex_};
  Inbox& inbox = inboxes_[device];
  inbox.subscription = {inbox.subscription.platform};
  wake();
  grant_ended_.wait_until(lock, Clock::now() + std::chrono::seconds{1},
                          [&] { return !inbox.has_grant; });
}

ProbeBatch ProbeHub::take(const std::string& device) {
  const std::lock_guard lock{mutex_};
  return std::exchange(inboxes_[device].batch, {});
}

void ProbeHub::request_trace(const std::string& device, std::uint64_t most_bytes) {
  const std::lock_guard lock{mutex_};
  std::uint64_t& wanted = inboxes_[device].subscription.trace_bytes;
  if (wanted != most_bytes) wake();
  wanted = most_bytes;
}

ProbeHub::Subscriptions ProbeHub::subscriptions() {
  const std::lock_guard lock{mutex_};
  eventfd_t wakes = 0;
  ::eventfd_read(wake_fd_.get(), &wakes);
  Subscriptions subscriptions;
  for (const auto& [device, inbox] : inboxes_) subscriptions.emplace(device, inbox.subscription);
  return subscriptions;
}

ProbeBatch* ProbeHub::open_batch(const std::string& device) {
  const auto inbox = inboxes_.find(device);
  return inbox != inboxes_.end() && inbox->second.subscription.is_counting ? &inbox->second.batch
                                                                           : nullptr;
}

void ProbeHub::add(const std::string& device, LaunchKey launcher, const LaunchTotals& more) {
  const std::lock_guard lock{mutex_};
  ProbeBatch* batch = open_batch(device);
  if (batch == nullptr) return;
  LaunchTotals* sum = entry_for(*batch, std::move(launcher));
  if (sum == nullptr) {
    batch->losses[kQueueLoss] += more.executions;
  } else if (would_wrap(sum->nanoseconds, more.nanoseconds) || would_wrap(sum->waves, more.waves)) {
    ++batch->losses[kImplausibleLoss];
  } else {
    sum->executions += more.executions;
    sum->nanoseconds += more.nanoseconds;
    sum->waves += more.waves;
  }
}

void ProbeHub::add(const std::string& device, std::uint64_t tenant,
                   ranges::Sums<IdentityPtr>::Key key, const ranges::Sum& more) {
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

void ProbeHub::add(const std::string& device, IdentityPtr who, timeline::Span span) {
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

std::uint64_t ProbeHub::begin_grant(const std::string& device) {
  const std::lock_guard lock{mutex_};
  Inbox& inbox = inboxes_[device];
  // The device may have renewed its subscription before it has seen the last grant's end.
  inbox.has_grant = inbox.subscription.trace_bytes > 0 && !inbox.batch.has_grant_ended;
  return inbox.has_grant ? inbox.subscription.trace_bytes : 0;
}

void ProbeHub::end_grant(const std::string& device, std::optional<ProbeTrace> trace) {
  const std::lock_guard lock{mutex_};
  Inbox& inbox = inboxes_[device];
  inbox.has_grant = false;
  grant_ended_.notify_all();
  if (inbox.subscription.trace_bytes == 0) return;
  inbox.subscription.trace_bytes = 0;
  inbox.batch.has_grant_ended = true;
  inbox.batch.trace = std::move(trace);
  wake();
}

}  // namespace accelstat::host
