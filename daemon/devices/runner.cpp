#include "daemon/devices/runner.hpp"

#include <algorithm>
#include <exception>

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

Runner::Runner(std::string device, const std::string& collector, Ledger& ledger,
               Recorder::Hooks hooks)
    : device_(std::move(device)), recorder_(collector, ledger, with_log(std::move(hooks))) {}

Recorder::Hooks Runner::with_log(Recorder::Hooks hooks) {
  hooks.on_error = [this](const Error& error) {
    log::warn("input skipped", {{"device", device_},
                                {"collector", status().name},
                                {"reason", name_of(error.reason)},
                                {"err", error.message}});
  };
  hooks.on_warning = [this](const std::string& text) {
    log::warn(text, {{"device", device_}, {"collector", status().name}});
  };
  return hooks;
}

void Runner::accept(const Offer& offer) {
  if (collector_ && !offer.adapt(*collector_)) withdraw();
  offer_ = offer;
}

void Runner::withdraw() {
  if (!offer_) return;
  shut_down();
  collector_.reset();
  offer_.reset();
  hold_.reset();
  recorder_.end_all();
  recorder_.status().methods.clear();
  back_off_ = {};
  retry_at_ = {};
  change_state(State::stopped);
}

void Runner::hold(std::optional<State> state) {
  const std::optional<State> before = std::exchange(hold_, state);
  if (state == before) return;
  retry_at_ = {};
  if (state && before) {
    change_state(*state, status().last_error);  // the device is another's by now: leave it alone
  } else if (state) {
    free_device();
  }
}

void Runner::order(Command order) {
  retry_at_ = {};
  back_off_ = {};
  must_restart_ = order == Command::restart && !hold_;
  if (hold_ && !status().last_error.empty()) free_device();
}

void Runner::poll(Time now, Duration interval) {
  if (!offer_ || hold_ || now < retry_at_) return;
  const auto outcome = guarded([this] { return start_and_read(); });
  const auto degradation = recorder_.take_degradation();
  if (!outcome) {
    std::ignore = stop(Stop::failure);
    back_off_ = std::min(std::max(back_off_ * 2, interval), kLongestBackOff);
    retry_at_ = now + back_off_;
    show(outcome.error());
    return;
  }
  recorder_.status().last_success = std::chrono::system_clock::now();
  back_off_ = {};
  if (degradation) {
    show(*degradation);
  } else {
    change_state(State::running);
  }
}

void Runner::shut_down() {
  if (const auto stopped = stop(Stop::exit); !stopped && stopped.error().reason != Reason::absent) {
    log::warn(
        "counters may still be running",
        {{"device", device_}, {"collector", status().name}, {"why", stopped.error().message}});
  }
}

Result<void> Runner::start_and_read() {
  const bool must_restart = std::exchange(must_restart_, false);
  if (!collector_) collector_ = offer_.value().make();
  if (!std::exchange(started_, true)) {
    if (auto started = collector_->start(); !started) return started;
  }
  if (must_restart) {
    if (auto restarted = collector_->restart(recorder_); !restarted) return restarted;
    log::info("counters restarted", {{"device", device_}, {"collector", status().name}});
  }
  return collector_->read(recorder_);
}

Result<void> Runner::stop(Stop why) {
  started_ = false;
  if (!collector_) return {};
  return guarded([&] { return collector_->stop(recorder_, why); });
}

void Runner::free_device() {
  const auto stopped = stop(Stop::request);
  // A device that has gone runs no counter.
  const bool is_free = stopped || stopped.error().reason == Reason::absent;
  if (!is_free) ++recorder_.status().errors[stopped.error().reason];
  change_state(hold_.value(),
               is_free ? "" : "its counters may still be running: " + stopped.error().message);
}

void Runner::show(const Error& error) {
  ++recorder_.status().errors[error.reason];
  change_state(state_after(error.reason), error.message);
}

void Runner::change_state(State state, std::string_view trouble) {
  CollectorStatus& status = recorder_.status();
  status.last_error = chart::with_remedy(trouble);
  if (std::exchange(status.state, state) == state) return;
  const std::string message = fmt::format("collector {}", name_of(state));
  if (status.last_error.empty()) {
    log::info(message, {{"device", device_}, {"collector", status.name}});
  } else {
    log::warn(message,
              {{"device", device_}, {"collector", status.name}, {"why", status.last_error}});
  }
}

}  // namespace accelstat
