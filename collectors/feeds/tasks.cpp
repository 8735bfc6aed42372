#include "collectors/feeds/tasks.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <array>

#include "base/file.hpp"
#include "base/text.hpp"
#include "collectors/feeds/cgroup.hpp"

namespace accelstat::feeds {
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
  const auto text = read_file(folder / std::to_string(id) / "stat", kLargestText);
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

}  // namespace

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

std::optional<Identity> identify_thread(const fs::path& procfs, std::uint64_t tid,
                                        const Who& before) {
  // Threads are not listed at the top of /proc, but they can be opened there.
  const auto status = read_file(procfs / std::to_string(tid) / "status", kLargestText);
  constexpr std::string_view kKey = "\nTgid:";
  const std::size_t at = status ? status->find(kKey) : std::string::npos;
  if (at == std::string::npos) return std::nullopt;
  std::string_view rest = std::string_view{*status}.substr(at + kKey.size());
  const std::uint64_t pid = parse_decimal(take_word(rest)).value_or(0);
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
  const auto groups = read_file(procfs / std::to_string(process.id) / "cgroup", kLargestText);
  return {process, std::nullopt, workload_in(groups.value_or(""))};
}

bool shows_host_pids(const fs::path& procfs) {
  // Only the first namespace shows kernel threads, and there 2 is always one.
  constexpr std::uint64_t kIsKernelThread = 0x200000;
  if (const auto second = read_stat(procfs, 2)) return (second->flags & kIsKernelThread) != 0;
  struct statfs file_system{};
  return ::statfs(procfs.c_str(), &file_system) != 0 || file_system.f_type != PROC_SUPER_MAGIC;
}

}  // namespace accelstat::feeds
