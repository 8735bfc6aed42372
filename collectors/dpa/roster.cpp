#include "collectors/dpa/roster.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace accelstat::dpa {
namespace {

std::uint64_t key_of(std::uint32_t process, std::uint32_t thread) {
  return (std::uint64_t{process} << 32U) | thread;
}

/// Bytes past a name's end may differ where nothing else does, which only costs a closer look.
template <class Info>
bool is_same(const std::vector<Info>& before, std::span<const Info> now) {
  return std::ranges::equal(before, now, [](const Info& one, const Info& other) {
    return std::memcmp(&one, &other, offsetof(Info, name) + sizeof(Name)) == 0;
  });
}

}  // namespace

Roster::Roster(const Counting& counting, Workloads workloads)
    : counting_(counting), workloads_(std::move(workloads)) {}

bool Roster::has_same_threads(std::span<const ThreadInfo> listed) const {
  return is_same(listed_threads_, listed);
}

Thread* Roster::find(std::uint32_t process, std::uint32_t thread) {
  const auto place = places_.find(key_of(process, thread));
  return place == places_.end() ? nullptr : &threads_[place->second];
}

void Roster::update(Sink& sink, std::span<const ProcessInfo> processes,
                    std::span<const ThreadInfo> threads) {
  if (next_workloads_) apply_workloads(sink);
  if (is_same(listed_processes_, processes) && has_same_threads(threads)) return;
  // The threads of those that have ended still point to them.
  const auto ended = update_processes(sink, processes);
  update_threads(sink, threads);
  listed_processes_.assign(processes.begin(), processes.end());
  listed_threads_.assign(threads.begin(), threads.end());
}

std::map<std::uint32_t, Process> Roster::update_processes(Sink& sink,
                                                          std::span<const ProcessInfo> listed) {
  std::map<std::uint32_t, Process> ended = std::exchange(processes_, {});
  for (const ProcessInfo& info : listed) {
    if (counting_.process.value_or(info.process) != info.process) continue;
    if (processes_.contains(info.process)) continue;  // listed twice
    const std::string_view name = text_of(info.name);
    const auto known = ended.find(info.process);
    if (known != ended.end() && known->second.name == name) {
      processes_.insert(ended.extract(known));  // keeps its address
    } else {
      processes_.try_emplace(info.process,
                             Process{info.process, std::string{name}, workload_of(name)});
    }
  }
  for (const auto& [id, process] : ended) sink.end(process.owner());
  return ended;
}

void Roster::update_threads(Sink& sink, std::span<const ThreadInfo> listed) {
  std::vector<Thread> before = std::exchange(threads_, {});
  auto places_before = std::exchange(places_, {});
  for (const ThreadInfo& info : listed) {
    const auto process = processes_.find(info.process);
    if (process == processes_.end() || counting_.thread.value_or(info.thread) != info.thread) {
      continue;
    }
    const std::uint64_t key = key_of(info.process, info.thread);
    if (!places_.try_emplace(key, threads_.size()).second) continue;

    const std::string_view name = text_of(info.name);
    Thread thread{&process->second, {info.process, info.thread, 0, 0, 0, 0}, {}, {},
                  info.name,        static_cast<std::uint8_t>(name.size())};
    const auto place = places_before.find(key);
    const Thread* known = place == places_before.end() ? nullptr : &before[place->second];
    if (known != nullptr && known->process != thread.process) known = nullptr;
    if (known != nullptr && text_of(known->name) == name) {
      thread = *known;
      places_before.erase(place);
    } else if (counting_.type == CounterType::event_tracer || counting_.rearm_for_new_threads) {
      process->second.needs_rearm = true;
    }
    threads_.push_back(thread);
  }
  for (const auto& [key, place] : places_before) sink.end(before[place].owner());
}

void Roster::apply_workloads(Sink& sink) {
  const Workloads before = std::exchange(workloads_, *std::exchange(next_workloads_, std::nullopt));
  for (auto& [id, process] : processes_) {
    const Workload* workload = workload_of(process.name);
    const Workload none;
    const bool moves = (workload != nullptr ? *workload : none) !=
                       (process.workload != nullptr ? *process.workload : none);
    process.workload = workload;
    if (!moves) continue;
    // The ledger ties a process to its workload at birth. Born again at once, its series count on.
    sink.end(process.owner());
    process.announced = false;
  }
  for (Thread& thread : threads_) thread.announced = thread.announced && thread.process->announced;
}

const Workload* Roster::workload_of(std::string_view name) const {
  const auto found = workloads_.find(name);
  return found == workloads_.end() ? nullptr : &found->second;
}

}  // namespace accelstat::dpa
