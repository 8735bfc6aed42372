#include "daemon/devices/device.hpp"

#include <algorithm>

#include "daemon/system/log.hpp"

namespace accelstat {

Device::Device(DeviceInfo info, std::function<bool()> heartbeat, const Recorder::Tap& tap)
    : info_(std::move(info)),
      hooks_{{}, std::move(heartbeat)},
      ledger_(info_.id, info_.id_space, {}) {
  if (tap) tap(info_, hooks_);
}

void Device::assign(const Assignment& assignment, Time now) {
  poll_interval_ = assignment.poll_interval;
  ledger_.configure(assignment.series);
  ledger_.advance(now);
  for (auto& [name, runner] : runners_) {
    if (std::ranges::count(assignment.offers, name, &Offer::collector) == 0) runner.withdraw();
  }
  for (const Offer& offer : assignment.offers) {
    Runner& runner =
        runners_.try_emplace(offer.collector, info_.id, offer.collector, ledger_, hooks_)
            .first->second;
    runner.accept(offer);
    const auto hold = assignment.holds.find(offer.collector);
    runner.hold(hold == assignment.holds.end() ? std::nullopt : std::optional{hold->second});
    if (const auto order = assignment.orders.find(offer.collector);
        order != assignment.orders.end()) {
      runner.order(order->second);
    }
  }
  if (assignment.offers.empty()) ledger_.end_warmup();
}

void Device::poll(Time now) {
  polled_at_ = now;
  ledger_.advance(now);
  for (auto& [name, runner] : runners_) {
    if (hooks_.heartbeat()) runner.poll(now, poll_interval_);
  }
}

void Device::shut_down() {
  for (auto& [name, runner] : runners_) runner.shut_down();
}

DeviceSnapshot Device::snapshot() {
  DeviceSnapshot snapshot{.info = info_, .totals = ledger_.snapshot(), .polled_at = polled_at_};
  for (const auto& [name, runner] : runners_) {
    if (runner.is_offered()) snapshot.collectors.push_back(runner.status());
  }
  if (snapshot.totals.refusals.sum() > 0 && !std::exchange(told_of_limit_, true)) {
    log::warn("series limit reached; raise series.limit or choose a coarser series.finest-level",
              {{"device", info_.id}});
  }
  return snapshot;
}

}  // namespace accelstat
