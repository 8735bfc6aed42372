#include "collectors/host/proc/owners.hpp"

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;

/// One a second. A link that takes longer will not come.
constexpr int kMostLooksForName = 60;

std::optional<Task> task_of(const std::optional<HostTask>& task) {
  if (!task) return std::nullopt;
  return Task{task->id, task->name};
}

bool lives(const HostTask& task, const std::optional<HostTask>& found) {
  return found && found->is(task);
}

}  // namespace

Owner owner_of(const Identity& identity) {
  return {task_of(identity.process), task_of(identity.thread)};
}

void report_spans(Sink& sink, const Spans& spans) {
  for (const auto& [who, span] : spans.kept) sink.span(who ? owner_of(*who) : Owner{}, span);
  sink.drop_spans(spans.dropped);
}

Owner Owners::owner(Sink& sink, const IdentityPtr& who) {
  if (!who || !who->process) {
    if (who && who->thread) strays_[who->thread->id] = now_;
    return who ? owner_of(*who) : Owner{};
  }
  const auto [entry, is_new] = processes_.try_emplace(who->process->id);
  Process& process = entry->second;
  if (is_new || !process.task.is(*who->process)) {
    if (!is_new) sink.end({Task{process.task.id}});
    process = {*who->process, pod_names_.name(who->workload, Clock::now())};
  }
  Owner owner{Task{process.task.id, process.task.name}, std::nullopt, &process.workload};
  if (who->thread) {
    HostTask& thread = process.threads.try_emplace(who->thread->id, *who->thread).first->second;
    if (!thread.is(*who->thread)) {
      sink.end({owner.process, Task{thread.id}});
      thread = *who->thread;
    }
    owner.thread = Task{thread.id, thread.name};
  }
  return owner;
}

/// Its later work then goes to the named workload. The ledger takes its series up where they were.
void Owners::rename(Sink& sink, Process& process) {
  const Workload ids{.pod_uid = process.workload.pod_uid,
                     .container_id = process.workload.container_id};
  const Workload named = pod_names_.name(ids, Clock::now());
  if (awaits_name(named)) return;
  sink.end({Task{process.task.id}});
  process.workload = named;
}

void Owners::end_those_gone(Sink& sink, Time now) {
  now_ = now;
  if (now < next_look_) return;
  next_look_ = now + 1s;
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    Process& process = entry->second;
    const Task task{process.task.id};
    if (!lives(process.task, find_process(procfs_, task.id))) {
      sink.end({task});
      entry = processes_.erase(entry);
      continue;
    }
    if (awaits_name(process.workload) && ++process.looks_for_name <= kMostLooksForName) {
      rename(sink, process);
    }
    std::erase_if(process.threads, [&](const auto& thread) {
      const bool gone = !lives(thread.second, find_thread(procfs_, task.id, thread.first));
      if (gone) sink.end({task, Task{thread.first}});
      return gone;
    });
    ++entry;
  }
  std::erase_if(strays_, [&](const auto& stray) {
    const bool idle = now - stray.second > 1min;
    if (idle) sink.end({.thread = Task{stray.first}});
    return idle;
  });
}

}  // namespace accelstat::host
