#include "collectors/host/proc/processes.hpp"

#include <vector>

#include "collectors/host/tape/taped.hpp"

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;

/// One a second. A link that takes longer will not come.
constexpr int kMostLooksForName = 60;
/// A driver may tell of a process's work only after its exit.
constexpr Duration kRememberEnded = 5s;

std::optional<Task> task_of(const std::optional<HostTask>& task) {
  if (!task) return std::nullopt;
  return Task{task->id, task->name};
}

/// A task that was gone before it could be looked up has no date of birth. It is taken for the last
/// one known by its id.
bool is_same_task(const HostTask& known, const HostTask& reported) {
  return reported.born == 0 || known.is(reported);
}

std::optional<Identity> identify_pid(const std::filesystem::path& procfs, std::uint64_t pid) {
  const auto process = find_process(procfs, pid);
  return process ? std::optional{identify_process(procfs, *process)} : std::nullopt;
}

}  // namespace

Owner owner_of(const Identity& identity) {
  return {task_of(identity.process), task_of(identity.thread)};
}

void Processes::look_in(std::shared_ptr<Proc> proc) {
  if (proc == proc_) return;
  pod_names_.emplace(proc->rootfs());
  proc_ = std::move(proc);
}

IdentityPtr Processes::look_up(std::uint64_t pid) {
  const bool is_taped = Tape::current() != nullptr;
  auto found = taped("identity of", pid, [&] {
    auto identity = proc_->read(pid, &identify_pid);
    // A tape gets a pod's names at once, since --anonymous replaces the ids that lead to them.
    if (identity && is_taped) identity->workload = name(identity->workload);
    return identity;
  });
  return found ? std::make_shared<const Identity>(*std::move(found)) : nullptr;
}

std::optional<HostTask> Processes::find_live(std::uint64_t pid) {
  return taped("process", pid, [&]() -> std::optional<HostTask> {
    if (auto answer = proc_->ask(pid, &find_process); is_ready(answer)) return answer.get();
    const auto known = processes_.find(pid);
    return known != processes_.end() ? known->second.who->process : std::nullopt;
  });
}

std::optional<HostTask> Processes::find_at_poll(std::uint64_t pid) {
  const auto known = has_just_swept_ ? processes_.find(pid) : processes_.end();
  const bool is_known = known != processes_.end() && known->second.who->process->born != 0;
  return is_known ? known->second.who->process : find_live(pid);
}

IdentityPtr Processes::identify(const HostTask& process) {
  const auto known = processes_.find(process.id);
  if (known != processes_.end() && known->second.who->process->is(process) &&
      !known->second.has_only_held)
    return known->second.who;
  const IdentityPtr who = look_up(process.id);
  return who ? entry_for(who).who : nullptr;
}

IdentityPtr Processes::find(std::uint64_t pid) {
  if (!proc_->has_host_pids()) return nullptr;
  const auto live = find_at_poll(pid);
  if (IdentityPtr who = live ? identify(*live) : nullptr) return who;
  return entry_for(std::make_shared<const Identity>(Identity{HostTask{pid}})).who;
}

IdentityPtr Processes::find_holder(std::uint64_t pid) {
  const auto known = processes_.find(pid);
  if (known != processes_.end() && known->second.who->process->born != 0) return known->second.who;
  const IdentityPtr who = look_up(pid);
  if (!who) return nullptr;
  Process& process = entry_for(who);
  process.has_only_held = true;
  return process.who;
}

IdentityPtr Processes::known(std::uint64_t pid) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() ? found->second.who : nullptr;
}

bool Processes::is_live(const IdentityPtr& who) const {
  const auto known = who && who->process ? processes_.find(who->process->id) : processes_.end();
  return known != processes_.end() && known->second.who->process->is(*who->process);
}

Processes::Process& Processes::entry_for(const IdentityPtr& who) {
  const HostTask& task = *who->process;
  Process& process = processes_[task.id];
  if (process.who && is_same_task(*process.who->process, task)) {
    if (!process.has_only_held || who == process.who || task.born == 0) return process;
    process.has_only_held = false;
    if (who->without_thread() == *process.who) return process;
  }
  if (process.who) on_end_({Task{task.id}});

  IdentityPtr best = who->thread ? std::make_shared<const Identity>(who->without_thread()) : who;
  if (const auto ended = ended_.extract(task.id);
      ended && is_same_task(*ended.mapped().first->process, task)) {
    best = ended.mapped().first;
  } else if (task.born == 0 && proc_) {
    // Whoever reports it may have asked /proc at a bad moment.
    if (IdentityPtr found = look_up(task.id)) best = std::move(found);
  }
  return process = {best, name(best->workload)};
}

Owner Processes::owner(const IdentityPtr& who) {
  if (!who) return {};
  if (!who->process) {
    if (who->thread) strays_[who->thread->id] = now_;
    return owner_of(*who);
  }
  Process& process = entry_for(who);
  Owner owner{task_of(process.who->process), std::nullopt, &process.workload, nullptr,
              process.who->uid};
  if (!who->thread) return owner;

  HostTask& thread = process.threads.try_emplace(who->thread->id, *who->thread).first->second;
  if (!is_same_task(thread, *who->thread)) {
    on_end_({owner.process, Task{thread.id}});
    thread = *who->thread;
  }
  owner.thread = Task{thread.id, thread.name};
  return owner;
}

Workload Processes::name(const Workload& workload) {
  return pod_names_ && Tape::current() == nullptr ? pod_names_->name(workload) : workload;
}

void Processes::sweep(Time now) {
  now_ = now;
  if (!proc_ || now < next_sweep_) return;
  next_sweep_ = now + 1s;
  std::erase_if(ended_,
                [&](const auto& entry) { return now - entry.second.second > kRememberEnded; });
  if (!is_replaying()) look_for_exits();
  has_just_swept_ = true;
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    entry = follow(entry->second) ? std::next(entry) : processes_.erase(entry);
  }
  std::erase_if(strays_, [&](const auto& stray) {
    const bool is_idle = now - stray.second > 1min;
    if (is_idle) on_end_({.thread = Task{stray.first}});
    return is_idle;
  });
}

Processes::Exits Processes::find_exits(const std::filesystem::path& procfs, const HostTask& process,
                                       const std::map<std::uint64_t, HostTask>& threads) {
  const auto has_gone = [](const HostTask& task, const std::optional<HostTask>& found) {
    return !found || !found->is(task);
  };
  if (has_gone(process, find_process(procfs, process.id))) return {true};
  Exits exits;
  for (const auto& [tid, thread] : threads) {
    if (has_gone(thread, find_thread(procfs, process.id, tid))) exits.of_threads.push_back(tid);
  }
  return exits;
}

void Processes::look_for_exits() {
  // Shared, because ask_each() copies its reader.
  using Tasks = std::pair<HostTask, std::map<std::uint64_t, HostTask>>;
  const auto tasks = std::make_shared<std::map<std::uint64_t, Tasks>>();
  std::vector<std::uint64_t> pids;
  for (const auto& [pid, process] : processes_) {
    if (process.exits.valid()) continue;
    pids.push_back(pid);
    tasks->try_emplace(pid, *process.who->process, process.threads);
  }
  const auto reader = [tasks](const std::filesystem::path& procfs, std::uint64_t pid) {
    const auto& [process, threads] = tasks->at(pid);
    return find_exits(procfs, process, threads);
  };
  for (std::span<const std::uint64_t> left = pids; !left.empty();) {
    for (auto& answer : proc_->ask_each(left, reader)) {
      processes_.at(left.front()).exits = std::move(answer);
      left = left.subspan(1);
    }
  }
}

bool Processes::follow(Process& process) {
  const HostTask& task = *process.who->process;
  const Exits exits = is_ready(process.exits) ? process.exits.get() : Exits{};
  if (taped("has ended", task.id, [&] { return exits.of_process; })) {
    on_end_({Task{task.id}});
    ended_[task.id] = {process.who, now_};
    return false;
  }
  for (const std::uint64_t tid : exits.of_threads) {
    on_end_({Task{task.id}, Task{tid}});
    process.threads.erase(tid);
  }
  if (awaits_name(process.workload) && ++process.looks_for_name <= kMostLooksForName)
    rename(process);
  return true;
}

/// Its later work then goes to the named workload. The ledger takes its series up where they were.
void Processes::rename(Process& process) {
  const Workload named = name(process.who->workload);
  if (awaits_name(named)) return;
  on_end_({Task{process.who->process->id}});
  process.workload = named;
}

}  // namespace accelstat::host
