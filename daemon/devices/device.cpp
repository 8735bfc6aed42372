#include "daemon/devices/device.hpp"

#include <algorithm>
#include "collectors/source.hpp"
#include "daemon/system/log.hpp"

namespace accelstat {
namespace {

template <class Value>
std::optional<Value> value_in(const std::map<std::string, Value>& values, const std::string& key) {
  const auto found = values.find(key);
  return found != values.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace

Device::Device(DeviceInfo info, Supervisor& supervisor)
    : info_(std::move(info)), state_{supervisor, Ledger{info_.id, info_.id_space, {}}} {}

Runner& Device::runner_of(const std::string& collector) {
  return runners_.try_emplace(collector, Target{info_.id, collector}, state_).first->second;
}

void Device::assign(const Assignment& assignment) {
  state_.poll_interval = assignment.poll_interval;
  state_.warmup = assignment.series.warmup;
  state_.general = assignment.options.get<General>();
  state_.is_for_command = assignment.is_for_command;
  state_.ledger.configure(assignment.series);
  state_.ledger.advance(state_.supervisor.now());
  for (auto& [name, runner] : runners_) {
    if (std::ranges::count(assignment.offers, name, &Offer::collector) == 0) runner.withdraw();
  }
  if (assignment.offers.empty()) {
    state_.ledger.end_warmup();
  } else {
    info_ = assignment.offers.front().device;  // it may have come back under another driver
  }

  std::multimap<Stage, const Offer&> by_stage;
  for (const Offer& offer : assignment.offers) by_stage.emplace(offer.stage, offer);
  in_use_.clear();
  for (const auto& [stage, offer] : by_stage) {
    if (offer.proc) state_.processes.look_in(offer.proc);
    Runner& runner = *in_use_.emplace_back(&runner_of(offer.collector));
    runner.accept(offer, assignment.options);
    runner.suspend(value_in(assignment.suspensions, offer.collector));
    if (const auto command = value_in(assignment.commands, offer.collector)) runner.obey(*command);
  }
}

Sink& Device::sink_of(const std::string& collector) {
  Runner& runner = runner_of(collector);
  if (std::ranges::count(in_use_, &runner) == 0) in_use_.push_back(&runner);
  return runner.sink();
}

void Device::poll() {
  const Time last_poll = std::exchange(polled_at_, state_.supervisor.now());
  state_.ledger.advance(polled_at_);
  state_.processes.sweep(polled_at_);
  state_.usage.begin_poll();
  state_.memory.begin_poll();
  state_.energy.begin_poll();
  for (Runner* runner : in_use_) {
    if (state_.supervisor.keep_going()) runner->poll(polled_at_);
  }
  // One reading says little of a long gap.
  const Duration elapsed = std::min(polled_at_ - last_poll, state_.poll_interval * 2);
  state_.memory.end_poll(last_poll == Time{} ? Duration{} : elapsed);
  state_.energy.end_poll(polled_at_);
  state_.usage.end_poll();
  state_.processes.end_poll();
}

void Device::shut_down() {
  for (Runner* runner : in_use_) runner->shut_down();
}

DeviceSnapshot Device::snapshot() {
  DeviceSnapshot snapshot{.info = info_,
                          .totals = state_.ledger.snapshot(),
                          .polled_at = polled_at_,
                          .energy_until = state_.energy.shared_until()};
  for (Runner* runner : in_use_) snapshot.collectors.push_back(runner->sink().snapshot());
  std::ranges::sort(snapshot.collectors, {}, &CollectorStatus::name);
  if (snapshot.totals.refusals.sum() > 0 && !told_of_limit_) {
    told_of_limit_ = true;
    log::warn("series limit reached; raise series.limit or choose a coarser series.finest-level",
              {{"device", info_.id}});
  }
  return snapshot;
}

}  // namespace accelstat
