#include "collectors/host/probe_server/probe_threads.hpp"

#include <set>

#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;

/// What one look at /proc costs, in bytes from a probe that would take as long.
constexpr std::size_t kLookCost = 512;
constexpr std::uint64_t kLargestThreadId = 1U << 22U;

}  // namespace

ProbeThreads::ProbeThreads(Proc& proc, IdentityPtr process, ProbeTenant& tenant)
    : proc_(proc), process_(std::move(process)), tenant_(tenant) {
  // One that has gone cannot be shown to share our namespace.
  is_nested_ = process_ && ids_of(process_->process->id).size() != 1;
}

std::optional<IdentityPtr> ProbeThreads::find(std::uint64_t id, Time now) {
  if (!process_ || id == 0 || id > kLargestThreadId) return process_;
  forget_ended(now);
  const auto known = known_.find(id);
  if (known != known_.end() && now - known->second.checked < 1s) return known->second.who;

  const auto thread = look_up(id, now);
  // A thread's last kernels may be reported after its end.
  if (known != known_.end() && (!thread || thread->is(*known->second.who->thread))) {
    known->second.checked = now;
    return known->second.who;
  }
  if (!thread && is_nested_) return process_;
  if (tenant_.series.left(now) < ProbeTenant::kSeriesForProcesses) return std::nullopt;
  tenant_.series.spend(1);
  Identity identity = *process_;
  identity.thread = thread.value_or(HostTask{id});
  return (known_[id] = {std::make_shared<const Identity>(std::move(identity)), now}).who;
}

std::optional<HostTask> ProbeThreads::look_up(std::uint64_t id, Time now) {
  if (!is_nested_) {
    tenant_.bytes.spend(kLookCost);
    return thread_of(id);
  }
  const auto translate = [&]() -> std::optional<HostTask> {
    const auto ours = our_ids_.find(id);
    if (ours == our_ids_.end()) return std::nullopt;
    tenant_.bytes.spend(kLookCost);
    const auto ids = ids_of(ours->second);
    if (!ids.empty() && ids.back() == id) return thread_of(ours->second);
    our_ids_.erase(ours);
    return std::nullopt;
  };
  auto thread = translate();
  if (thread || listed_at_ == now) return thread;
  listed_at_ = now;
  list_threads();
  return translate();
}

std::optional<HostTask> ProbeThreads::thread_of(std::uint64_t our_id) const {
  return proc_.read(process_->process->id,
                    [our_id](const std::filesystem::path& procfs, std::uint64_t pid) {
                      return find_thread(procfs, pid, our_id);
                    });
}

std::vector<std::uint64_t> ProbeThreads::ids_of(std::uint64_t our_id) const {
  return proc_.read(process_->process->id,
                    [our_id](const std::filesystem::path& procfs, std::uint64_t pid) {
                      return nested_ids(procfs / fmt::format("{}/task/{}", pid, our_id));
                    });
}

void ProbeThreads::list_threads() {
  const auto folders = entries_of(proc_.folder() / fmt::format("{}/task", process_->process->id));
  std::set<std::uint64_t> unread;
  for (const auto& folder : folders)
    unread.insert(parse_decimal(folder.filename().native()).value_or(0));
  std::erase_if(our_ids_, [&](const auto& entry) { return unread.erase(entry.second) == 0; });
  for (const std::uint64_t ours : unread) {
    const auto ids = ids_of(ours);
    if (!ids.empty()) our_ids_[ids.back()] = ours;
  }
  tenant_.bytes.spend(((unread.size() + 1) * kLookCost) + (folders.size() * kLookCost / 16));
}

void ProbeThreads::forget_ended(Time now) {
  if (now < next_sweep_) return;
  next_sweep_ = now + 1min;
  std::erase_if(known_, [&](const auto& entry) { return now - entry.second.checked > 5min; });
}

}  // namespace accelstat::host
