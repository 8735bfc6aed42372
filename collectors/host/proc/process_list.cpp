#include "collectors/host/proc/process_list.hpp"

#include <ctime>

#include "collectors/host/proc/numbered_entries.hpp"
#include "collectors/host/proc/tasks.hpp"
#include "collectors/host/tape/tape.hpp"
#include "common/base/file.hpp"

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;

/// To try more pids costs as much as a listing.
constexpr std::uint64_t kMostPidsToTry = 4096;
/// In a longer time, a storm of forks could go once round the usual 32,768 pids unnoticed.
constexpr Duration kLongestGap = 2s;
/// For a process that chose its own pid, as one that CRIU restores does, while another ended.
constexpr Duration kBetweenListings = 5min;

/// Absent if no process has the pid; a thread's id gives nothing.
std::optional<std::uint64_t> cpu_time_of(std::uint64_t pid) {
  // The id that clock_getcpuclockid() gives, without that function's own system call.
  const auto clock = static_cast<clockid_t>((~pid << 3U) | 2U);
  timespec time{};
  if (::clock_gettime(clock, &time) != 0) return std::nullopt;
  return static_cast<std::uint64_t>((time.tv_sec * 1'000'000'000) + time.tv_nsec);
}

}  // namespace

ProcessList::ProcessList(std::filesystem::path procfs)
    : procfs_(std::move(procfs)),
      // lxcfs puts a file of its own in that place, and gVisor's has only zeros.
      has_our_pids_(!is_replaying() && is_real_proc(procfs_ / "loadavg") &&
                    shows_our_pids(procfs_) && read_load()) {}

/// As in "0.20 0.18 0.12 1/80 11206".
std::optional<ProcessList::Load> ProcessList::read_load() const {
  const std::string text = read_attribute(procfs_ / "loadavg");
  std::string_view rest = text;
  take_until(rest, '/');
  const auto tasks = parse_decimal(take_word(rest));
  const auto last_pid = parse_decimal(take_word(rest));
  if (!tasks || !last_pid || *last_pid == 0) return std::nullopt;
  return Load{*tasks, *last_pid};
}

/// Whether all new processes have pids from tried_twice_ to the last.
bool ProcessList::can_follow(const Load& load, Time now) const {
  if (!last_load_ || now >= next_listing_ || now - called_at_ > kLongestGap) return false;
  const bool has_wrapped =
      tried_twice_ > last_load_->last_pid || last_load_->last_pid > load.last_pid;
  const std::uint64_t given_out = load.last_pid - tried_twice_;
  return !has_wrapped && given_out <= kMostPidsToTry && load.tasks <= last_load_->tasks + given_out;
}

Result<std::vector<std::uint64_t>> ProcessList::newcomers(Time now) {
  if (!has_our_pids_) return list_changed();
  const std::optional<Load> load = read_load();
  Result<std::vector<std::uint64_t>> pids;
  if (load && can_follow(*load, now)) {
    for (std::uint64_t pid = tried_twice_ + 1; pid <= load->last_pid; ++pid) {
      if (cpu_time_of(pid)) pids->push_back(pid);
    }
  } else {
    pids = list_all();
    next_listing_ = pids ? now + kBetweenListings : now;
  }
  if (load) tried_twice_ = last_load_.value_or(*load).last_pid;
  last_load_ = load;
  called_at_ = now;
  return pids;
}

std::optional<std::uint64_t> ProcessList::progress_of(std::uint64_t pid) const {
  if (has_our_pids_) return cpu_time_of(pid);
  return inodes_.contains(pid) ? std::optional{listings_} : std::nullopt;
}

Result<std::vector<std::uint64_t>> ProcessList::list_all() const {
  std::vector<std::uint64_t> pids;
  const int error = for_each_number(procfs_, [&](int, const dirent&, std::uint64_t pid) {
    pids.push_back(pid);
    return true;
  });
  if (error != 0) return fail_errno(error, "cannot list " + procfs_.native());
  return pids;
}

/// A new process has a new inode number. So has an old one, once the kernel has reclaimed the
/// inode.
Result<std::vector<std::uint64_t>> ProcessList::list_changed() {
  std::vector<std::uint64_t> pids;
  std::unordered_map<std::uint64_t, std::uint64_t> inodes{inodes_.size()};
  const int error = for_each_number(procfs_, [&](int, const dirent& entry, std::uint64_t pid) {
    auto known = inodes_.extract(pid);
    if (known && known.mapped() == entry.d_ino) {
      inodes.insert(std::move(known));
    } else {
      inodes[pid] = entry.d_ino;
      pids.push_back(pid);
    }
    return true;
  });
  if (error != 0) return fail_errno(error, "cannot list " + procfs_.native());
  inodes_ = std::move(inodes);
  ++listings_;
  return pids;
}

}  // namespace accelstat::host
