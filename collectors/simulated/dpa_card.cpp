#include "collectors/simulated/dpa_card.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "collectors/simulated/doca_status.hpp"

namespace accelstat::simulated {
namespace {

constexpr std::uint32_t kScheduleIn = 1;
constexpr std::uint32_t kScheduleOut = 2;
constexpr std::uint32_t kBufferFull = 0xFF;

/// Fills all 17 bytes if the name is that long, with no terminator.
DpaCard::Name name_from(std::string_view text) {
  DpaCard::Name name{};
  text.copy(name.data(), name.size());
  return name;
}

/// Removes from the first `count` of `items`, in order.
template <class Items, class Test>
void erase_from(Items& items, std::uint32_t& count, Test test) {
  count = static_cast<std::uint32_t>(std::remove_if(items.begin(), items.begin() + count, test) -
                                     items.begin());
}

}  // namespace

DpaWork& DpaWork::operator+=(const DpaWork& more) {
  ticks += more.ticks;
  cycles += more.cycles;
  instructions += more.instructions;
  executions += more.executions;
  return *this;
}

void DpaCard::spawn(std::uint32_t process, std::string_view name) {
  Process& slot = processes.at(process);
  slot = {true, false, kCumulative, name_from(name), 0, slot.capacity, 0, slot.held, slot.pairs};
}

void DpaCard::spawn_thread(std::uint32_t process, std::uint32_t thread, std::string_view name) {
  threads_.at(thread_count_++) = {process, thread, name_from(name), false, {}};
  ++processes.at(process).threads;
}

void DpaCard::end_thread(std::uint32_t process, std::uint32_t thread) {
  erase_from(threads_, thread_count_,
             [&](const Thread& each) { return each.process == process && each.id == thread; });
  --processes.at(process).threads;
}

void DpaCard::end_process(std::uint32_t process) {
  erase_from(threads_, thread_count_, [&](const Thread& each) { return each.process == process; });
  processes.at(process).alive = false;
  processes.at(process).active = false;
}

void DpaCard::unbind() {
  for (Process& process : processes) process.alive = process.active = false;
  thread_count_ = 0;
  faults.unbound = true;
  ++bindings;
}

void DpaCard::run(std::uint32_t process, std::uint32_t thread, const DpaWork& each) {
  for (Thread& candidate : threads()) {
    if (candidate.process == process && candidate.id == thread) run(candidate, each);
  }
}

void DpaCard::run(Thread& thread, const DpaWork& each) {
  const auto times = [&](std::uint64_t count) {
    return DpaWork{each.ticks * count, each.cycles * count, each.instructions * count, count};
  };
  done += times(each.executions);
  Process& process = processes.at(thread.process);
  const bool misses_later = process.type == kTracer || quirks.misses_later_threads;
  if (!process.active || (misses_later && !thread.predates_start)) return;

  std::uint64_t seen = process.type == kCumulative ? each.executions : 0;
  while (seen < each.executions && record(process, thread, each)) ++seen;
  if (process.type == kCumulative) thread.totals += times(seen);
  counted += times(seen);
}

/// Returns false once the buffer is full: recording then ends until the next start.
bool DpaCard::record(Process& process, const Thread& thread, const DpaWork& each) {
  if (process.written + 2 > process.capacity || event_count_ + 3 > events_.size()) return false;
  microseconds_ += 3;
  unit_cycles_ += 5400;  // the unit's totals take in other threads' work too
  unit_instructions_ += 0x3000'0000;
  put_event(process, thread, kScheduleIn);
  microseconds_ += each.ticks * 1000 / std::max(timer_kilohertz, 1U);
  unit_cycles_ += each.cycles;
  unit_instructions_ += static_cast<std::uint32_t>(each.instructions);
  put_event(process, thread, kScheduleOut);
  ++process.pairs;
  if (quirks.documented_events && process.written + 2 > process.capacity) {
    put_event(process, thread, kBufferFull);
  }
  return true;
}

void DpaCard::put_event(Process& process, const Thread& thread, std::uint32_t type) {
  Event event{thread.process, process.written++, {}};
  const auto put = [&](std::size_t offset, auto value) {
    std::memcpy(&event.bytes.at(offset), &value, sizeof value);
  };
  put(0, microseconds_);
  put(8, unit_cycles_);
  put(16, unit_instructions_);
  put(20, thread.id);
  if (quirks.documented_events) {
    put(24, static_cast<std::uint16_t>(thread.id % 190));
    put(26, process.pairs);
    put(28, type);
  } else {
    put(24, __builtin_bswap16(process.pairs));
  }
  if (event.place < process.held) {
    erase_from(events_, event_count_, [&](const Event& old) {
      return old.process == event.process && old.place == event.place;
    });
  }
  process.held = std::max(process.held, process.written);
  events_.at(event_count_++) = event;
}

void DpaCard::empty_buffer(std::uint32_t process) {
  if (processes.at(process).held == 0) return;
  processes.at(process).held = 0;
  erase_from(events_, event_count_, [&](const Event& event) { return event.process == process; });
}

template <class Action>
std::uint32_t DpaCard::for_each(std::uint32_t process, Action action) {
  const std::uint32_t first = process == kAll ? 0 : process;
  const std::uint32_t end =
      process == kAll ? kMostProcesses : std::min(process + 1, kMostProcesses);
  std::uint32_t status = doca::kDriver;  // also when there is no process at all
  for (std::uint32_t id = first; id < end; ++id) {
    if (!processes.at(id).alive) continue;
    action(id, processes.at(id));
    status = doca::kSuccess;
  }
  return status;
}

std::uint32_t DpaCard::start(std::uint32_t process, std::uint32_t type,
                             std::uint32_t event_capacity) {
  bool running = false;
  const std::uint32_t status = for_each(
      process, [&](std::uint32_t, const Process& each) { running = running || each.active; });
  if (running) return doca::kBadState;
  if (status != doca::kSuccess || (process != kAll && quirks.ignores_single_process)) return status;

  for (Thread& thread : threads()) {
    if (process != kAll && thread.process != process) continue;
    thread.predates_start = true;
    if (quirks.start_clears_totals) thread.totals = {};
  }
  return for_each(process, [&](std::uint32_t id, Process& each) {
    each.active = true;
    each.type = type;
    if (type != kTracer) return;
    each.capacity = event_capacity;
    each.written = 0;
    if (!quirks.start_keeps_events) empty_buffer(id);
  });
}

std::uint32_t DpaCard::stop(std::uint32_t process, std::uint32_t type) {
  const bool ignored = process != kAll && quirks.ignores_single_process;
  return for_each(process, [&](std::uint32_t, Process& each) {
    if (each.type == type && !ignored) each.active = false;
  });
}

std::uint32_t DpaCard::reset(std::uint32_t process, std::uint32_t type) {
  ++resets;
  for (Thread& thread : threads()) {
    if (type == kCumulative && (process == kAll || thread.process == process)) thread.totals = {};
  }
  return for_each(process, [&](std::uint32_t id, Process& each) {
    each.active = false;
    if (type == kTracer) empty_buffer(id);
  });
}

Result<std::shared_ptr<DpaMachine>> DpaMachine::open(const std::filesystem::path& file) {
  return map<DpaMachine>(file);
}

DpaCard& DpaMachine::add_card(std::string_view address, std::uint32_t timer_kilohertz) {
  DpaCard& card = cards_.at(card_count_++);
  address.copy(card.address.data(), card.address.size() - 1);
  card.timer_kilohertz = timer_kilohertz;
  return card;
}

}  // namespace accelstat::simulated
