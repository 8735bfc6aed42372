#include "daemon/devices/runner.hpp"

#include <algorithm>
#include <exception>

#include "daemon/log.hpp"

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
               std::function<bool()> heartbeat)
    : device_(std::move(device)),
      recorder_(collector, ledger,
                {.on_error =
                     [this](const Error& error) {
                       log::warn("input skipped", {{"device", device_},
                                                   {"collector", status().name},
                                                   {"reason", name_of(error.reason)},
                                                   {"err", error.message}});
                     },
                 .heartbeat = std::move(heartbeat)}) {}

void Runner::accept(const Offer& offer) {
  if (offer_ && offer_->options == offer.options) return;
  withdraw();
  offer_ = offer;
}

void Runner::withdraw() {
  if (!offer_) return;
  if (started_)
    std::ignore = start_and_read();  // the last of its work, if the device is still there
  stop();
  collector_.reset();
  offer_.reset();
  recorder_.end_all();
  back_off_ = {};
  retry_at_ = {};
  change_state(State::stopped, "no longer found or configured");
}

void Runner::poll(Time now, Duration interval) {
  if (!offer_ || now < retry_at_) return;
  const auto outcome = start_and_read();
  if (outcome) {
    recorder_.status().last_success = std::chrono::system_clock::now();
    back_off_ = {};
    change_state(State::running, {});
    return;
  }
  stop();
  ++recorder_.status().errors[outcome.error().reason];
  back_off_ = std::min(std::max(back_off_ * 2, interval), kLongestBackOff);
  retry_at_ = now + back_off_;
  change_state(state_after(outcome.error().reason), outcome.error().message);
}

void Runner::stop() noexcept {
  if (std::exchange(started_, false)) collector_->stop();
}

Result<void> Runner::start_and_read() {
  try {
    if (!collector_) collector_ = offer_.value().make();
    if (!std::exchange(started_, true)) {
      if (auto started = collector_->start(); !started) return started;
    }
    return collector_->read(recorder_);
  } catch (const std::exception& error) {  // one bad device must not end the others
    return fail(Reason::failed, "unexpected error: {}", error.what());
  }
}

void Runner::change_state(State state, std::string_view why) {
  if (std::exchange(recorder_.status().state, state) == state) return;
  const std::string message = fmt::format("collector {}", name_of(state));
  if (why.empty()) {
    log::info(message, {{"device", device_}, {"collector", status().name}});
  } else {
    log::write(state == State::stopped ? LogLevel::info : LogLevel::warn, message,
               {{"device", device_}, {"collector", status().name}, {"why", why}});
  }
}

}  // namespace accelstat
