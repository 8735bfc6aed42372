#include "collectors/host/proc/tasks.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <array>

#include "collectors/host/proc/cgroup.hpp"
#include "collectors/host/tape/taped.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::host {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestText = std::size_t{1} << 20;  // `status` lists every group

struct Stat {
  HostTask task;
  bool has_exited;
  std::uint64_t flags;
  std::uint64_t threads;
};

/// See proc_pid_stat(5).
std::optional<Stat> read_stat(const fs::path& folder, std::uint64_t id) {
  const auto text = read_kernel_file(fmt::format("{}/{}/stat", folder.native(), id), kLargestText);
  if (!text) return std::nullopt;
  // The name may hold spaces and brackets of its own.
  const std::size_t open = text->find('(');
  const std::size_t close = text->rfind(')');
  if (close == std::string::npos || open > close) return std::nullopt;
  std::string_view rest = std::string_view{*text}.substr(close + 1);
  std::array<std::string_view, 23> fields;
  for (std::size_t number = 3; number < fields.size(); ++number) {
    fields.at(number) = take_word(rest);
  }
  const auto number = [&](std::size_t at) { return parse_decimal(fields.at(at)).value_or(0); };
  return Stat{{id, number(22), text->substr(open + 1, close - open - 1)},
              fields[3] == "Z" || fields[3] == "X",
              number(9),
              number(20)};
}

/// The numbers on one line of a task's `status`.
std::vector<std::uint64_t> numbers_in(const std::string& status, std::string_view key) {
  std::vector<std::uint64_t> numbers;
  const std::size_t at = status.find(fmt::format("\n{}:", key));
  if (at == std::string::npos) return numbers;
  std::string_view rest = std::string_view{status}.substr(at + key.size() + 2);
  while (const auto number = parse_decimal(take_word(rest))) numbers.push_back(*number);
  return numbers;
}

}  // namespace

bool is_real_proc(const fs::path& path) {
  struct statfs file_system{};
  return ::statfs(path.c_str(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;
}

std::optional<HostTask> find_process(const fs::path& procfs, std::uint64_t pid) {
  const auto stat = read_stat(procfs, pid);
  // Its first thread may have left the others running.
  if (!stat || (stat->has_exited && stat->threads <= 1)) return std::nullopt;
  return stat->task;
}

std::optional<HostTask> find_thread(const fs::path& procfs, std::uint64_t pid, std::uint64_t tid) {
  const auto stat = read_stat(procfs / std::to_string(pid) / "task", tid);
  if (!stat || stat->has_exited) return std::nullopt;
  return stat->task;
}

fs::path live_folder_of(const fs::path& procfs, std::uint64_t pid) {
  fs::path folder = procfs / std::to_string(pid);
  const auto first = read_stat(procfs, pid);
  if (!first || !first->has_exited) return folder;
  for (const fs::path& thread : entries_of(folder / "task")) {
    const auto tid = parse_decimal(thread.filename().native());
    if (tid && find_thread(procfs, pid, *tid)) return thread;
  }
  return folder;
}

std::optional<Identity> identify_thread(const fs::path& procfs, std::uint64_t tid,
                                        const IdentityPtr& before) {
  // Threads are not listed at the top of /proc, but they can be opened there.
  const auto status = read_file(procfs / std::to_string(tid) / "status", kLargestText);
  const auto group = numbers_in(status.value_or(""), "Tgid");
  if (group.empty()) return std::nullopt;
  const std::uint64_t pid = group.front();
  // One that has only just exited still has its name.
  const auto process = read_stat(procfs, pid);
  const auto thread = read_stat(procfs / std::to_string(pid) / "task", tid);
  if (!process) return std::nullopt;
  const bool is_known = before && before->process == process->task;
  Identity identity = is_known ? *before : identify_process(procfs, process->task);
  identity.thread = thread ? thread->task : HostTask{tid};
  return identity;
}

Identity identify_process(const fs::path& procfs, const HostTask& process) {
  const fs::path folder = live_folder_of(procfs, process.id);
  Identity identity{process, std::nullopt,
                    workload_in(read_file(folder / "cgroup", kLargestText).value_or(""))};
  const auto uids = numbers_in(read_file(folder / "status", kLargestText).value_or(""), "Uid");
  if (!uids.empty()) identity.uid = static_cast<std::uint32_t>(uids.front());
  return identity;
}

bool shows_host_pids(const fs::path& procfs) {
  // Only the first namespace shows kernel threads, and there 2 is always one.
  constexpr std::uint64_t kIsKernelThread = 0x200000;
  return taped("has the host's pids", procfs.native(), [&] {
    const auto second = read_stat(procfs, 2);
    return second ? (second->flags & kIsKernelThread) != 0 : !is_real_proc(procfs);
  });
}

bool shows_our_pids(const fs::path& procfs) {
  return taped("has our pids", procfs.native(),
               [&] { return !is_real_proc(procfs) || nested_ids(procfs / "self").size() == 1; });
}

std::vector<std::uint64_t> nested_ids(const fs::path& folder) {
  const std::string status = read_file(folder / "status", kLargestText).value_or("");
  auto ids = numbers_in(status, "NSpid");
  // A kernel without pid namespaces has no such line.
  return ids.empty() ? numbers_in(status, "Pid") : ids;
}

}  // namespace accelstat::host
