#include "daemon/devices/fleet.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "daemon/system/log.hpp"

namespace accelstat {
namespace {

/// One device's entries, by collector.
template <class Value>
std::map<std::string, Value> of_device(const std::map<Target, Value>& all, const std::string& id) {
  std::map<std::string, Value> own;
  for (const auto& [target, value] : all) {
    if (target.device == id) own.emplace(target.collector, value);
  }
  return own;
}

/// Ids that are equal once repaired are one device, and a collector offered twice runs once.
std::map<std::string, std::vector<Offer>> by_device(const std::vector<Offer>& offers) {
  std::map<std::string, std::vector<Offer>> groups;
  for (Offer offer : offers) {
    offer.device.id = valid_utf8(offer.device.id);
    auto& group = groups[offer.device.id];
    if (std::ranges::count(group, offer.collector, &Offer::collector) == 0) {
      group.push_back(std::move(offer));
    }
  }
  return groups;
}

}  // namespace

void Fleet::update(const std::vector<Offer>& offers, const Settings& settings, Time now,
                   Cause cause) {
  linger_ = settings.series.linger;
  auto groups = by_device(offers);
  for (const auto& [id, group] : groups) members_.try_emplace(id, group.front().device, *this);

  for (auto& [id, member] : members_) {
    if (member.gone_since && groups[id].empty()) continue;
    missing_.erase(id);
    if (groups[id].empty() && cause == Cause::scan && is_accelerator(id))
      note_missing(member.assigned.offers);
    member.gone_since = groups[id].empty() ? std::optional{now} : std::nullopt;
    member.assigned = {std::move(groups[id]),
                       settings.poll_interval,
                       settings.series,
                       of_device(suspensions_, id),
                       {},
                       settings.options};
    member.thread.assign(member.assigned);
  }
  forget_stopped();
}

void Fleet::note_missing(const std::vector<Offer>& last_offers) {
  const DeviceInfo& info = last_offers.at(0).device;
  Missing missing{std::make_shared<DeviceSnapshot>(DeviceSnapshot{info}), {}};
  for (const Offer& offer : last_offers) {
    if (!offer.is_add_on) missing.targets.push_back({info.id, offer.collector});
  }
  log::warn("device has gone; if you removed it, run accelstat stop DEVICE", {{"device", info.id}});
  missing_[info.id] = std::move(missing);
}

void Fleet::forget_stopped() {
  const auto is_stopped = [this](const Target& target) {
    const auto found = suspensions_.find(target);
    return found != suspensions_.end() && found->second == State::stopped;
  };
  std::erase_if(missing_, [&](const auto& entry) {
    return std::ranges::all_of(entry.second.targets, is_stopped);
  });
}

void Fleet::command(std::map<Target, State> suspensions,
                    const std::map<Target, Command>& commands) {
  suspensions_ = std::move(suspensions);
  forget_stopped();
  for (auto& [id, member] : members_) {
    Assignment assignment = member.assigned;
    assignment.suspensions = of_device(suspensions_, id);
    assignment.commands = of_device(commands, id);
    if (member.gone_since ||
        (assignment.suspensions == member.assigned.suspensions && assignment.commands.empty())) {
      continue;
    }
    member.assigned.suspensions = assignment.suspensions;
    member.thread.assign(std::move(assignment));
  }
}

void Fleet::tick(Time now) {
  for (auto& [id, member] : members_) {
    const bool stalled = member.thread.view(now).stalled;
    if (member.stalled == stalled) continue;
    member.stalled = stalled;
    if (stalled) {
      log::warn("device stalled: a call to it has not returned", {{"device", id}});
    } else {
      log::info("device answers again", {{"device", id}});
    }
  }
  std::erase_if(members_, [&](const auto& entry) {
    const Member& member = entry.second;
    return member.gone_since && now - *member.gone_since >= linger_ && !member.thread.is_running();
  });
}

std::vector<Target> Fleet::targets() const {
  std::vector<Target> targets;
  for (const auto& [id, member] : members_) {
    for (const Offer& offer : member.assigned.offers) targets.push_back({id, offer.collector});
  }
  return targets;
}

std::vector<Target> Fleet::missing_targets() const {
  std::vector<Target> targets;
  for (const auto& [id, missing] : missing_)
    targets.insert(targets.end(), missing.targets.begin(), missing.targets.end());
  return targets;
}

std::vector<DeviceView> Fleet::views(Time now) const {
  std::vector<DeviceView> views;
  views.reserve(members_.size());
  for (const auto& [id, member] : members_)
    views.emplace_back(member.thread.view(now)).is_missing = missing_.contains(id);
  for (const auto& [id, missing] : missing_) {
    if (!members_.contains(id)) views.push_back({.snapshot = missing.snapshot, .is_missing = true});
  }
  return views;
}

bool Fleet::shut_down(Time deadline) {
  for (auto& [id, member] : members_) member.thread.request_stop();
  bool all_ended = true;
  for (auto& [id, member] : members_) {
    if (member.thread.wait_until(deadline)) continue;
    log::warn("leaving without a stalled device", {{"device", id}});
    all_ended = false;
  }
  return all_ended;
}

}  // namespace accelstat
