#include "daemon/control/controller.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "daemon/control/selection.hpp"
#include "daemon/system/chart.hpp"
#include "daemon/system/log.hpp"

namespace accelstat::control {
namespace {

Suspensions::Date today() {
  return std::chrono::floor<Suspensions::Date::duration>(std::chrono::system_clock::now());
}

void log_request(const Request& request, const Targets& targets) {
  std::set<std::string> devices;
  for (const Target& target : targets) devices.insert(target.device);
  const std::string message = fmt::format("{} requested", name_of(request.verb));
  const std::string list = fmt::format("{}", fmt::join(devices, " "));
  if (request.reason.empty()) {
    log::info(message, {{"by", request.user}, {"devices", list}});
  } else {
    log::info(message, {{"by", request.user}, {"devices", list}, {"reason", request.reason}});
  }
}

const DeviceView* view_of(const std::vector<DeviceView>& views, const std::string& device) {
  const auto found = std::ranges::find(
      views, device, [](const DeviceView& view) { return view.snapshot->info.id; });
  return found == views.end() ? nullptr : &*found;
}

/// Null if the device has gone, or its thread has yet to take it up.
const CollectorStatus* status_of(const DeviceView* view, const std::string& collector) {
  if (view == nullptr) return nullptr;
  const auto found =
      std::ranges::find(view->snapshot->collectors, collector, &CollectorStatus::name);
  return found == view->snapshot->collectors.end() ? nullptr : &*found;
}

/// Why a device has not done as it was asked; empty if it has.
std::string shortfall(Verb verb, const DeviceView* view, const CollectorStatus* status,
                      bool settled) {
  if (!settled) {
    return fmt::format(
        "the device {}; {}", view != nullptr && view->stalled ? "is stalled" : "is still at work",
        verb == Verb::pause ? "the pause is called off" : "this will be done when it answers");
  }
  if (status == nullptr) return verb == Verb::restart ? "the device is not there" : "";
  if (!status->last_error.empty()) return status->last_error;
  const bool is_held = status->state == State::stopped || status->state == State::paused;
  return is_held == (verb == Verb::stop || verb == Verb::pause) ? ""
                                                                : "another request has undone it";
}

}  // namespace

Controller::Controller(Fleet& fleet, const std::filesystem::path& folder,
                       std::function<std::vector<Note>()> notes)
    : fleet_(fleet), suspensions_(folder), notes_(std::move(notes)) {
  if (const auto loaded = suspensions_.load(); !loaded) {
    log::error("earlier stops and pauses cannot be read, and are dropped",
               {{"err", loaded.error().message}});
  }
  suspensions_.expire(today());
  fleet_.command(suspensions_.states());
}

bool Controller::expire_pauses() {
  if (suspensions_.expire(today())) fleet_.command(suspensions_.states());
  return suspensions_.has_pauses();
}

Pending Controller::begin(Request request) {
  const bool wants_advice = request.verb == Verb::activity;
  if (wants_advice) request.verb = Verb::status;
  expire_pauses();
  auto job = std::make_shared<Job>(Job{request.verb, wants_advice, !request.collector.empty()});
  if (const auto applied = apply(request, *job); !applied) {
    return [error = applied.error()] { return Answer{{.errors = {error.message}}}; };
  }
  return [this, job] { return finish(*job); };
}

Result<Targets> Controller::resolve(const Request& request) {
  Directory directory;
  for (const DeviceView& view : fleet_.views(Clock::now())) {
    const DeviceInfo& info = view.snapshot->info;
    directory[info.id] = {info.vendor, info.uuid};
  }
  suspensions_.learn(directory);

  // What is held stays known while its device is away, so that it can be seen and started.
  const std::vector<Target> present = fleet_.targets();
  Targets known{present.begin(), present.end()};
  for (const auto& [target, state] : suspensions_.states()) known.insert(target);
  if (request.verb == Verb::stop && !(request.devices.empty() && request.vendor.empty())) {
    for (const Target& target : fleet_.missing_targets()) known.insert(target);
  }

  return select_targets(request, std::move(known), suspensions_.directory());
}

std::map<Target, std::string> Controller::holds() const {
  std::map<Target, std::string> holds;
  for (const auto& [target, state] : suspensions_.states())
    holds[target] = suspensions_.why(target, today());
  return holds;
}

std::set<std::string, std::less<>> Controller::suspended_collectors() const {
  std::set<std::string, std::less<>> collectors;
  for (const auto& [target, state] : suspensions_.states()) collectors.insert(target.collector);
  return collectors;
}

Result<void> Controller::apply(const Request& request, Job& job) {
  auto targets = resolve(request);
  if (!targets) return Failure{targets.error()};
  job.targets = *std::move(targets);
  if (request.verb == Verb::status) return {};
  if (job.targets.empty()) {
    return fail(Reason::absent, "the daemon has no device to {}", name_of(request.verb));
  }

  const Origin origin{request.user, request.reason};
  Result<void> saved;
  if (request.verb == Verb::stop) {
    saved = suspensions_.stop(job.targets, origin);
  } else if (request.verb == Verb::pause) {
    std::optional<Suspensions::Date> until;
    if (request.duration) {
      until = today() + std::chrono::ceil<Suspensions::Date::duration>(*request.duration);
    }
    saved = suspensions_.pause(job.targets, until, request.hold, origin)
                .map([&](Suspensions::Lease lease) { job.lease = std::move(lease); });
  } else {
    // Only start ends a pause, and not even that takes the counters from a command that runs.
    std::erase_if(job.targets, [&](const Target& target) {
      if (!suspensions_.is_paused(target, request.verb == Verb::start)) return false;
      job.errors.push_back(fmt::format("cannot {} {} on {}: it is {}", name_of(request.verb),
                                       target.collector, target.device,
                                       suspensions_.why(target, today())));
      return true;
    });
    if (const auto released = suspensions_.release(job.targets); !released) {
      job.warnings.push_back("this change will not outlast the daemon: " +
                             released.error().message);
      log::warn(job.warnings.back());
    }
  }
  if (!saved) return saved;
  if (!job.targets.empty()) log_request(request, job.targets);

  std::map<Target, Command> commands;
  for (const Target& target : job.targets) {
    commands[target] = request.verb == Verb::restart ? Command::restart : Command::retry;
  }
  fleet_.command(suspensions_.states(), commands);
  return {};
}

std::optional<Answer> Controller::finish(Job& job) {
  const std::vector<DeviceView> views = fleet_.views(Clock::now());
  const auto is_awaited = [&](const Target& target) {
    const DeviceView* view = view_of(views, target.device);
    return view != nullptr && !view->settled && !view->stalled;
  };
  // A status waits too, a little, so that it shows the end of a pause that has just ended.
  const Time deadline =
      job.verb == Verb::status ? job.deadline - kTimeout + std::chrono::seconds{1} : job.deadline;
  if (Clock::now() < deadline && std::ranges::any_of(job.targets, is_awaited)) return std::nullopt;

  Answer answer{{.errors = std::move(job.errors), .warnings = std::move(job.warnings)}};
  const auto advise = [&](const std::string& text, const Remedy* remedy) {
    if (!job.wants_advice || remedy == nullptr) return;
    answer.reply.advice[text] = {chart::command_for(*remedy), std::string{remedy->pci_vendor}};
  };
  for (const Target& target : job.targets) {
    const DeviceView* view = view_of(views, target.device);
    const CollectorStatus* status = status_of(view, target.collector);
    answer.reply.collectors.push_back(report_on(target, views));
    if (status != nullptr && !view->stalled)
      advise(answer.reply.collectors.back().why, status->remedy);
    if (job.verb == Verb::status) continue;
    const std::string why = shortfall(job.verb, view, status, view == nullptr || view->settled);
    if (!why.empty()) {
      // No request can make such a collector run, so it must not fail each `stop && start`.
      const bool is_excused = !job.names_collector && status != nullptr && view->settled &&
                              status->state == State::unsupported;
      (is_excused ? answer.reply.warnings : answer.reply.errors)
          .push_back(fmt::format("cannot {} {} on {}: {}", name_of(job.verb), target.collector,
                                 target.device, why));
    }
  }
  for (const Note& note : notes_()) {
    answer.reply.notes.push_back(note.text);
    advise(note.text, note.remedy);
  }

  if (job.lease && answer.reply.errors.empty()) {
    answer.passed = std::move(job.lease->lock);
  } else if (job.lease) {
    suspensions_.cancel(job.lease->id);
    fleet_.command(suspensions_.states());
  }
  return answer;
}

CollectorReport Controller::report_on(const Target& target,
                                      const std::vector<DeviceView>& views) const {
  const DeviceView* view = view_of(views, target.device);
  const CollectorStatus* status = status_of(view, target.collector);
  const auto held = suspensions_.states();
  State state = held.contains(target) ? held.at(target) : State::waiting;
  std::vector<std::string> reasons{suspensions_.why(target, today())};
  if (status == nullptr) {
    reasons.emplace_back("the device is not there");
  } else {
    state = view->state_of(*status);
    reasons.push_back(view->trouble_of(*status));
  }
  std::erase(reasons, "");
  return {target.device, target.collector, std::string{name_of(state)},
          fmt::format("{}", fmt::join(reasons, "; "))};
}

}  // namespace accelstat::control
