#include "collectors/host/proc/descriptor_scan.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "collectors/host/proc/numbered_entries.hpp"
#include "collectors/host/proc/tasks.hpp"
#include "common/base/text.hpp"

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kDrmMajor = 226;
constexpr std::uint32_t kAccelMajor = 261;
/// The processes that are searched between two heartbeats.
constexpr std::size_t kBatch = 64;

std::optional<NodeNumber> node_behind(int folder, const char* link, std::string_view target) {
  if (target.find("/dri/") == std::string_view::npos &&
      target.find("/accel/") == std::string_view::npos) {
    return std::nullopt;
  }
  // A container may know a node by another's name. The flag spares us a server that has hung.
  struct statx status{};
  if (::statx(folder, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
      S_ISCHR(status.stx_mode)) {
    return NodeNumber{status.stx_rdev_major, status.stx_rdev_minor};
  }
  return node_named(target.substr(target.rfind('/') + 1));
}

using Search = DescriptorScan::Search;

Search search_descriptors(const std::filesystem::path& task) {
  Search search;
  std::array<char, 256> target{};
  const int error =
      for_each_number(task / "fd", [&](int folder, const dirent& entry, std::uint64_t descriptor) {
        ++search.descriptors;
        const auto* link = static_cast<const char*>(entry.d_name);
        const ssize_t size = ::readlinkat(folder, link, target.data(), target.size());
        search.was_refused = size < 0 && (errno == EACCES || errno == EPERM);
        if (size <= 0) return !search.was_refused;
        const auto node =
            node_behind(folder, link, {target.data(), static_cast<std::size_t>(size)});
        if (node) search.nodes.emplace_back(descriptor, *node);
        return true;
      });
  search.was_refused = search.was_refused || error == EACCES || error == EPERM;
  search.has_failed = error == EMFILE || error == ENFILE || error == ENOMEM;
  return search;
}

std::uint64_t birth_of(const std::filesystem::path& procfs, std::uint64_t pid) {
  return find_process(procfs, pid).value_or(HostTask{}).born;
}

Search search_process(const std::filesystem::path& procfs, std::uint64_t pid) {
  const std::uint64_t born = birth_of(procfs, pid);
  const std::filesystem::path own = procfs / std::to_string(pid);
  Search search = search_descriptors(own);
  if (search.descriptors == 0 && !search.was_refused) {
    const std::filesystem::path live = live_folder_of(procfs, pid);
    if (live != own) search = search_descriptors(live);
  }
  search.born = born;
  return search;
}

}  // namespace

std::optional<NodeNumber> node_named(std::string_view name) {
  for (const std::string_view kind : {"card", "renderD", "accel"}) {
    const auto minor =
        name.starts_with(kind) ? parse_decimal(name.substr(kind.size())) : std::nullopt;
    if (minor) return NodeNumber{kind == "accel" ? kAccelMajor : kDrmMajor, *minor};
  }
  return std::nullopt;
}

Result<std::set<OpenDescriptor>> DescriptorScan::find(const Request& request) {
  // Another device's complete scan may take longer than a thread may be silent.
  std::unique_lock lock{mutex_, std::defer_lock};
  while (!lock.try_lock()) {
    if (!request.keep_going()) return fail(Reason::busy, "stopped while waiting for /proc");
    std::this_thread::sleep_for(2ms);
  }
  // GPUs that are polled together share one round.
  const Time fresh_since = request.now - std::min<Duration>(request.poll_interval / 2, 500ms);
  if (completed_at_ < request.complete_since || listed_at_ < fresh_since) {
    if (auto refreshed = refresh(request); !refreshed) return Failure{refreshed.error()};
  }
  const std::set<OpenDescriptor> known = holders_of(request.nodes);
  for (const std::uint64_t pid : request.suspects) {
    // The list misses one that has chosen its own pid.
    if (list_.progress_of(pid)) processes_.try_emplace(pid, Process{request.now, request.now});
    const auto process = processes_.find(pid);
    if (process == processes_.end()) continue;
    process->second.due = std::min(process->second.due, request.now + 3s);
    const auto held = known.lower_bound({pid, 0});
    if (held == known.end() || held->pid != pid) look_at({&pid, 1});
  }
  if (request.unanswered != nullptr) *request.unanswered = unanswered_;
  return holders_of(request.nodes);
}

std::set<OpenDescriptor> DescriptorScan::holders_of(std::span<const NodeNumber> nodes) const {
  std::set<OpenDescriptor> holders;
  for (const auto& [pid, open] : open_nodes_) {
    for (const auto& [descriptor, node] : open) {
      if (std::ranges::count(nodes, node) > 0) holders.insert({pid, descriptor});
    }
  }
  return holders;
}

void DescriptorScan::add_newcomers(std::span<const std::uint64_t> pids, Time found, Time now) {
  std::vector<std::uint64_t> perhaps_reused;
  for (const std::uint64_t pid : pids) {
    const auto [process, is_new] = processes_.try_emplace(pid, Process{found, now});
    if (!is_new && process->second.progress != list_.progress_of(pid))
      perhaps_reused.push_back(pid);
  }
  for (std::span<const std::uint64_t> left = perhaps_reused; !left.empty();) {
    for (auto& born : proc_->ask_each(left.first(std::min(left.size(), kBatch)), &birth_of)) {
      Process& process = processes_.at(left.front());
      if (is_ready(born) && born.get() != process.born) process = {found, now};
      left = left.subspan(1);
    }
  }
}

std::vector<std::uint64_t> DescriptorScan::take_turns(const Request& request, bool is_complete) {
  const Time now = request.now;
  // A holder's end matters at once.
  std::erase_if(open_nodes_, [&](const auto& entry) { return !list_.progress_of(entry.first); });
  std::vector<std::uint64_t> awake;
  std::vector<std::uint64_t> gone;
  for (auto& [pid, process] : processes_) {
    // Rather a poll early than a poll late.
    if (!is_complete && process.due >= now + request.poll_interval) continue;
    const Duration rest = std::min((now - process.found) / 4, kLongestRest);
    // After a complete scan the turns are spread out, or they would all fall on one poll.
    process.due = now + (is_complete ? rest * static_cast<int>(1 + (pid % 101)) / 101 : rest);
    const auto progress = list_.progress_of(pid);
    if (!progress) {
      gone.push_back(pid);
    } else if (progress != process.progress) {
      awake.push_back(pid);
    }
  }
  for (const std::uint64_t pid : gone) {
    processes_.erase(pid);
    open_nodes_.erase(pid);
    unanswered_.erase(pid);
  }
  return awake;
}

Result<void> DescriptorScan::refresh(const Request& request) {
  const Time now = request.now;
  const bool is_complete = completed_at_ < request.complete_since;
  const auto newcomers = list_.newcomers(now);
  if (!newcomers) return Failure{newcomers.error()};
  // Those that were there before us count as old.
  add_newcomers(*newcomers, is_complete ? now - 1h : now, now);
  const std::vector<std::uint64_t> awake = take_turns(request, is_complete);
  for (std::span left{awake}; !left.empty();) {
    left = left.subspan(look_at(left.first(std::min(left.size(), kBatch))));
    if (request.keep_going()) continue;
    for (const std::uint64_t pid : left) processes_.at(pid).due = now;
    return fail(Reason::busy, "stopped while scanning /proc");
  }
  listed_at_ = now;
  if (is_complete) completed_at_ = now;
  return {};
}

std::size_t DescriptorScan::look_at(std::span<const std::uint64_t> pids) {
  const auto is_overdue = [this](std::uint64_t pid) { return processes_.at(pid).search.valid(); };
  if (is_overdue(pids.front())) {
    take_answer(pids.front());
    return 1;
  }
  pids = {pids.begin(), std::ranges::find_if(pids, is_overdue)};
  std::vector<std::optional<std::uint64_t>> progress;
  for (const std::uint64_t pid : pids) progress.push_back(list_.progress_of(pid));
  auto searches = proc_->ask_each(pids, &search_process);
  for (std::size_t i = 0; i < searches.size(); ++i) {
    Process& process = processes_.at(pids[i]);
    process.progress = progress[i];
    process.search = std::move(searches[i]);
    take_answer(pids[i]);
  }
  return searches.size();
}

void DescriptorScan::take_answer(std::uint64_t pid) {
  Process& process = processes_.at(pid);
  if (!is_ready(process.search)) {
    unanswered_.insert(pid);
    process.progress.reset();
    process.due = Time{};
    return;
  }
  unanswered_.erase(pid);
  Search search = process.search.get();
  if (search.has_failed) {
    process.progress.reset();  // so that it is searched at its next turn, even if it sleeps
    return;
  }
  process.born = search.born;
  if (search.was_refused) ++refusals_;
  if (search.nodes.empty()) {
    open_nodes_.erase(pid);
  } else {
    open_nodes_[pid] = std::move(search.nodes);
  }
}

bool DescriptorScan::still_holds(const OpenDescriptor& holder,
                                 std::span<const NodeNumber> nodes) const {
  const auto node =
      proc_->read(holder.pid, [holder](const std::filesystem::path& procfs, std::uint64_t pid) {
        const auto link = live_folder_of(procfs, pid) / "fd" / std::to_string(holder.descriptor);
        std::error_code closed;
        return node_behind(AT_FDCWD, link.c_str(), read_symlink(link, closed).native());
      });
  return node && std::ranges::count(nodes, *node) > 0;
}

}  // namespace accelstat::host
