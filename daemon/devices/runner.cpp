#include "daemon/devices/runner.hpp"

#include "daemon/devices/guarded.hpp"
#include "daemon/system/chart.hpp"
#include "daemon/system/log.hpp"

namespace accelstat {
namespace {

State state_after(Reason reason) {
  switch (reason) {
    case Reason::busy:
      return State::busy;
    case Reason::denied:
      return State::denied;
    case Reason::unsupported:
      return State::unsupported;
    default:
      return State::failed;
  }
}

}  // namespace

void Runner::accept(const Offer& offer, const OptionValues& options) {
  if (collector_ && (offer.key != offer_.value().key || !collector_->configure(options)))
    withdraw();
  offer_ = offer;
  sink_.status().has_state = offer.has_state;
}

void Runner::withdraw() {
  if (!offer_) return;
  shut_down();
  collector_.reset();
  offer_.reset();
  suspension_.reset();
  device_.ledger.release(sink_.target().collector);
  sink_.status().methods.clear();
  back_off_.reset();
  change_state(State::stopped);
}

void Runner::suspend(std::optional<State> state) {
  const std::optional<State> before = std::exchange(suspension_, state);
  if (state == before) return;
  back_off_.reset();
  if (state && before) {
    sink_.status().state = *state;  // the device is another's by now: leave it alone
    device_.supervisor.on_new_state(sink_.target(), sink_.status());
  } else if (state) {
    free_device();
  }
}

void Runner::obey(Command command) {
  back_off_.reset();
  must_restart_ = command == Command::restart && !suspension_;
  if (suspension_ && !sink_.status().last_error.empty()) free_device();
}

void Runner::poll(Time now) {
  if (!offer_ || suspension_ || !back_off_.is_due(now)) return;
  const auto outcome = guarded([this] { return start_and_read(); });
  const auto degradation = sink_.take_degradation();
  if (!outcome) {
    std::ignore = stop(Stop::failure);
    back_off_.note_failure(now, device_.poll_interval, kLongestBackOff);
    show(outcome.error());
    return;
  }
  sink_.status().last_success = std::chrono::system_clock::now();
  back_off_.reset();
  if (degradation) {
    show(*degradation);
  } else {
    change_state(State::running);
  }
}

void Runner::shut_down() {
  if (const auto stopped = stop(Stop::exit); !stopped) {
    device_.supervisor.on_failed_exit(sink_.target(), stopped.error());
  }
}

Result<void> Runner::start_and_read() {
  const bool must_restart = std::exchange(must_restart_, false);
  if (!collector_) collector_ = offer_.value().make();
  if (!started_) {
    started_ = true;
    if (auto started = collector_->start(sink_); !started) return started;
  }
  if (must_restart) {
    if (auto restarted = collector_->restart(sink_); !restarted) return restarted;
    log::info("counters restarted",
              {{"device", sink_.target().device}, {"collector", sink_.target().collector}});
  }
  device_.ledger.unset_gauges(sink_.target().collector);
  sink_.status().missing.clear();
  return collector_->read(sink_);
}

Result<void> Runner::stop(Stop why) {
  started_ = false;
  if (!collector_) return {};
  auto stopped = guarded([&] { return collector_->stop(sink_, why); });
  device_.ledger.unset_gauges(sink_.target().collector);
  sink_.status().missing.clear();
  return stopped;
}

void Runner::free_device() {
  const auto stopped = stop(Stop::request);
  // A device that has gone runs no counter.
  if (stopped || stopped.error().reason == Reason::absent) {
    change_state(suspension_.value());
    return;
  }
  const auto& [reason, message, remedy] = stopped.error();
  ++sink_.status().errors[reason];
  change_state(suspension_.value(), "its counters may still be running: " + message, remedy);
}

void Runner::show(const Error& error) {
  ++sink_.status().errors[error.reason];
  change_state(state_after(error.reason), error.message, error.remedy);
}

void Runner::change_state(State state, std::string_view why, const Remedy* remedy) {
  CollectorStatus& status = sink_.status();
  status.last_error = chart::with_remedy(why, remedy);
  status.remedy = remedy;
  if (status.state == state) return;
  status.state = state;
  ++status.changes_of_state;
  device_.supervisor.on_new_state(sink_.target(), status);
}

}  // namespace accelstat
