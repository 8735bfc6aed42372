#include "collectors/dpa/counters.hpp"

#include <functional>
#include <utility>

namespace accelstat::dpa {
namespace {

constexpr std::string_view kInterrupted = "interrupted";

CounterType other_than(CounterType type) {
  return type == CounterType::cumulative ? CounterType::event_tracer : CounterType::cumulative;
}

bool is_unarmed(const Process& process) { return process.arming == Arming::none; }
bool is_foreign(const Process& process) { return process.arming == Arming::foreign; }
bool is_adopted(const Process& process) { return process.arming == Arming::adopted; }

bool may_stop(const Process& process, bool adopted_too) {
  return process.arming == Arming::ours || (is_adopted(process) && adopted_too);
}

/// A card may ignore a call for one process, and then nothing would show that.
bool has_unconfirmed(const std::vector<Process*>& processes) {
  return std::ranges::any_of(processes, &Process::is_unconfirmed);
}

template <class Test>
std::vector<Process*> select(Roster& roster, Test wanted) {
  std::vector<Process*> processes;
  for (auto& [id, process] : roster.processes()) {
    if (std::invoke(wanted, process)) processes.push_back(&process);
  }
  return processes;
}

}  // namespace

bool Counters::may_use_all(Roster& roster, bool adopted_too) const {
  return !counting_.process && select(roster, is_foreign).empty() &&
         (adopted_too || select(roster, is_adopted).empty());
}

void Counters::ask(const Card& card, Process& process) const {
  std::ignore = card.sink.keep_going();
  const auto armed = card.session.armed(process.id);
  process.is_unconfirmed = !armed && card.session.has_process(process.id);
  if (process.is_unconfirmed) {
    card.sink.health().warn(
        "the card does not say which counters run, so all are armed at once, as in "
        "NVIDIA's sample: " +
        armed.error().message);
  } else if (!armed) {
    process.arming = Arming::gone;
  } else if (!*armed) {
    process.arming = Arming::none;
  } else if (**armed != counting_.type) {
    process.arming = Arming::foreign;
  } else if (!process.is_counted()) {
    process.arming = Arming::adopted;
  }
}

void Counters::survey(const Card& card) const {
  std::uint64_t interrupted = 0;
  for (auto& [id, process] : card.roster.processes()) {
    const bool was_counted = process.is_counted();
    ask(card, process);
    // Another program has stopped or reset them, or the id has a new owner of the same name.
    if (was_counted && (is_unarmed(process) || is_foreign(process))) ++interrupted;
    // Its threads are new to us, but not to its counters.
    if (!was_counted) process.needs_rearm = false;
  }
  card.sink.health().loss(kInterrupted, interrupted);
}

/// A start is refused while any counter runs. So if one succeeds, another program had stopped ours.
Result<void> Counters::revive_unconfirmed(const Card& card) const {
  const Processes unconfirmed = select(card.roster, &Process::is_unconfirmed);
  if (unconfirmed.empty() || !may_rearm_adopted() || !select(card.roster, is_foreign).empty()) {
    return {};
  }
  const auto target = counting_.process.value_or(card.session.all_processes());
  if (!card.session.start(target, counting_.type)) return {};
  card.sink.health().loss(kInterrupted, unconfirmed.size());
  return card.collect();
}

std::optional<Error> Counters::conflict(Roster& roster) const {
  const std::string_view remedy = counting_.is_brief
                                      ? "end it or, if it is the daemon, use accelstat pause"
                                      : "end it, or take over with accelstat restart";
  if (const Processes foreign = select(roster, is_foreign); !foreign.empty()) {
    return fail(Reason::busy,
                "busy: another program has armed the {} counters of DPA process {}; {}",
                name_of(other_than(counting_.type)), foreign.front()->id, remedy)
        .value();
  }
  if (counting_.is_brief || may_rearm_adopted()) return std::nullopt;
  for (const Process* process : select(roster, is_adopted)) {
    if (!process->needs_rearm || process->is_full) continue;
    return fail(Reason::busy,
                "busy: another program's tracer misses the new threads of DPA process {}; {}",
                process->id, remedy)
        .value();
  }
  return std::nullopt;
}

/// A tracer that stays full from one poll to the next has lost its program.
void Counters::claim_abandoned(Roster& roster) const {
  if (counting_.is_brief || counting_.type != CounterType::event_tracer) return;
  for (auto& [id, process] : roster.processes()) {
    const bool stays_full = std::exchange(process.was_full, process.is_full) && process.is_full;
    if (stays_full && is_adopted(process)) process.arming = Arming::ours;
  }
}

Result<std::optional<Error>> Counters::arm(const Card& card) {
  if (!counting_.arms) return std::nullopt;
  claim_abandoned(card.roster);
  const auto is_stale = [&](const Process& process) {
    return process.needs_rearm && may_stop(process, may_rearm_adopted());
  };
  const auto is_due = [&](const Process& process) {
    return is_unarmed(process) || is_stale(process);
  };
  const Processes due = select(card.roster, is_due);
  if (due.empty()) return revive_unconfirmed(card).map([] { return std::optional<Error>{}; });

  const bool may_all = may_use_all(card.roster, may_rearm_adopted());
  if (!(needs_all_ || has_unconfirmed(due)) || !may_all) {
    auto outcome = rearm(card, select(card.roster, is_stale), false);
    if (!outcome || !*outcome || (*outcome)->reason == Reason::busy || !may_all) return outcome;
    bool is_worth_a_try = false;
    for (Process* process : select(card.roster, is_due)) {
      is_worth_a_try = !std::exchange(process->tried_with_all, true) || is_worth_a_try;
    }
    if (!is_worth_a_try) return outcome;
  }
  auto outcome = rearm(card, select(card.roster, &Process::is_counted), true);
  needs_all_ = outcome && !*outcome;
  return outcome;
}

/// Stops the `running` processes, then starts them and all others that are unarmed.
Result<std::optional<Error>> Counters::rearm(const Card& card, const Processes& running,
                                             bool all_at_once) const {
  const Processes adopted = select(card.roster, is_adopted);
  const auto stopped = stop(card, running, may_rearm_adopted());
  if (!running.empty()) {
    if (auto collected = card.collect(); !collected) return Failure{collected.error()};
  }
  const Processes unarmed = select(card.roster, is_unarmed);
  if (all_at_once && may_rearm_adopted() && has_unconfirmed(unarmed)) {
    // Some may run unseen, and the start would then be refused for all.
    std::ignore = card.session.stop(card.session.all_processes(), counting_.type);
  }
  auto outcome = start(card, unarmed, all_at_once);
  // Starting them again does not make them ours to stop at exit.
  for (Process* process : adopted) {
    if (process->is_counted()) process->arming = Arming::adopted;
  }
  if (outcome && !*outcome && !stopped) return stopped.error();
  return outcome;
}

Result<std::optional<Error>> Counters::start(const Card& card, const Processes& processes,
                                             bool all_at_once) const {
  for (Process* process : processes) {
    const auto prepared = card.reader.prepare(card.session, *process);
    if (!prepared && card.session.has_process(process->id)) return Failure{prepared.error()};
  }
  Result<void> started;
  if (all_at_once) started = card.session.start(card.session.all_processes(), counting_.type);
  std::optional<Error> obstacle;
  for (Process* process : processes) {
    if (!all_at_once) started = card.session.start(process->id, counting_.type);
    if (started) process->arming = Arming::ours;
    ask(card, *process);
    // "Already running" means armed. But just after a stop of all, it means the other type.
    if (process->is_unconfirmed && !started && started.error().reason == Reason::busy &&
        !(all_at_once && may_rearm_adopted())) {
      process->arming = Arming::adopted;
    }
    process->needs_rearm = false;
    if (!is_unarmed(*process) || obstacle) continue;
    const Error cause =
        started ? Error{Reason::failed,
                        "its counters stay inactive. A card that arms only all its processes at "
                        "once cannot be used with a process id, nor beside another program"}
                : started.error();
    obstacle = fail_at(fmt::format("cannot arm DPA process {}", process->id), cause).value();
  }
  return card.collect().map([&] { return obstacle; });
}

Result<void> Counters::stop(const Card& card, const Processes& processes, bool adopted_too) const {
  if (processes.empty()) return {};
  // What counts is the state that follows. A call's own result is used only where that is unknown.
  const auto stop_and_ask = [&](bool all_at_once) -> Result<void> {
    Result<void> stopped;
    if (all_at_once) stopped = card.session.stop(card.session.all_processes(), counting_.type);
    for (Process* process : processes) {
      if (!all_at_once) stopped = card.session.stop(process->id, counting_.type);
      ask(card, *process);
      if (process->is_unconfirmed && stopped) process->arming = Arming::none;
      if (process->is_counted()) {
        return fail(Reason::failed, "the counters of DPA process {} do not stop", process->id);
      }
    }
    return {};
  };
  const bool are_all = may_use_all(card.roster, adopted_too) &&
                       processes.size() == select(card.roster, &Process::is_counted).size();
  auto stopped = stop_and_ask(are_all && (needs_all_ || has_unconfirmed(processes)));
  if (!stopped && are_all) stopped = stop_and_ask(true);
  return stopped;
}

Result<void> Counters::disarm(const Card& card, bool adopted_too) const {
  const auto is_due = [&](const Process& process) { return may_stop(process, adopted_too); };
  return stop(card, select(card.roster, is_due), adopted_too);
}

Result<void> Counters::clear(const Card& card) const {
  const auto for_each = [&](const Processes& processes, CounterType type,
                            auto call) -> Result<void> {
    if (processes.empty()) return {};
    if (!counting_.process) {
      return std::invoke(call, card.session, card.session.all_processes(), type);
    }
    for (const Process* process : processes) {
      std::ignore = card.sink.keep_going();
      const auto done = std::invoke(call, card.session, process->id, type);
      if (!done && card.session.has_process(process->id)) return done;
    }
    return {};
  };
  const Processes foreign = select(card.roster, is_foreign);
  const Processes all = select(card.roster, [](const Process&) { return true; });
  return for_each(foreign, other_than(counting_.type), &Session::stop)
      .map([&] { survey(card); })
      .and_then([&] { return card.collect(); })
      .and_then([&] { return disarm(card, true); })
      .and_then([&] { return card.collect(); })
      .and_then([&] { return for_each(all, counting_.type, &Session::clear); })
      .and_then([&] { return card.collect(); });
}

}  // namespace accelstat::dpa
