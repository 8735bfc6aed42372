#include "collectors/drm/jobs/feed.hpp"

#include <algorithm>

namespace accelstat::jobs {
namespace {

/// How often to look for events that came with a driver.
constexpr Duration kLookEvery = host::TracePump::kLongestRest;

}  // namespace

/// The life of one tracefs instance.
class Feed::Session {
 public:
  Session(std::unique_ptr<host::TraceInstance> instance, std::shared_ptr<host::Proc> proc)
      : instance_(std::move(instance)), router_(std::move(proc)) {}

  /// A failure is final.
  Result<Time> read() {
    if (!outcome_) return outcome_;
    const Time now = Clock::now();
    router_.advance(now);
    if (now >= next_look_) {
      switch_events();
      next_look_ = now + kLookEvery;
    }
    outcome_ = instance_->read([this](const host::TraceRecord& record) { take(record); });
    if (outcome_) tracker_.advance(nanoseconds_of(*outcome_));
    return outcome_;
  }

  [[nodiscard]] bool hears(Family family) const {
    return std::ranges::any_of(tracepoints(), [&](const Tracepoint& each) {
      return each.family == family && each.stage == Stage::submit && decoder_.has(each);
    });
  }

  [[nodiscard]] std::vector<int> descriptors() const {
    return outcome_ ? instance_->descriptors() : std::vector<int>{};
  }
  [[nodiscard]] bool holds_back() const { return outcome_ && instance_->holds_back(); }
  Router& router() { return router_; }

 private:
  /// A format changes only when its driver is loaded anew, which also turns the event off.
  [[nodiscard]] bool is_unchanged(const std::vector<const Tracepoint*>& found) const {
    return found == found_ && std::ranges::all_of(chosen_, [this](const auto& each) {
             return instance_->is_on(each.first->event);
           });
  }

  void switch_events() {
    std::vector<const Tracepoint*> found;
    for (const Tracepoint& tracepoint : tracepoints()) {
      if (instance_->has(tracepoint.event)) found.push_back(&tracepoint);
    }
    if (is_unchanged(found)) return;
    Formats present;
    for (const Tracepoint* each : found) {
      const Tracepoint& tracepoint = *each;
      const auto read =
          instance_->format(tracepoint.event).map([&](const host::EventFormat& format) {
            present[&tracepoint] = format;
          });
      if (!read) report_once(tracepoint, read.error());
    }
    // One that could not be read is tried again.
    found_ = present.size() == found.size() ? std::optional{found} : std::nullopt;
    const Formats before = std::exchange(chosen_, choose_tracepoints(std::move(present)));
    for (const auto& [tracepoint, format] : before) {
      if (chosen_.contains(tracepoint)) continue;
      decoder_.remove(*tracepoint);
      std::ignore = instance_->turn(tracepoint->event, false);
      router_.lose_events(0, Clock::now());
    }
    for (const auto& [tracepoint, format] : chosen_) {
      const bool is_same = before.contains(tracepoint) && before.at(tracepoint) == format;
      if (!is_same || !instance_->is_on(tracepoint->event)) switch_on(*tracepoint, format);
    }
  }

  void switch_on(const Tracepoint& tracepoint, const host::EventFormat& format) {
    const auto switched = decoder_.add(tracepoint, format).and_then([&] {
      return instance_->turn(tracepoint.event, true);
    });
    if (switched) {
      router_.lose_events(0, Clock::now());  // jobs from before now may be open
    } else {
      decoder_.remove(tracepoint);
      report_once(tracepoint, switched.error());
    }
  }

  void report_once(const Tracepoint& tracepoint, const Error& error) {
    if (router_.batches().empty()) return;  // nobody would hear it
    if (last_errors_[&tracepoint] != error.message) router_.report_error(error);
    last_errors_[&tracepoint] = error.message;
  }

  void take(const host::TraceRecord& record) {
    if (record.lost > 0) {
      tracker_.abandon_all(record.time_ns);
      router_.lose_events(record.lost, time_at(record.time_ns));
    } else if (const auto event = decoder_.decode(record); !event) {
      router_.report_error(event.error());
    } else if (*event) {
      tracker_.add(**event);
    }
  }

  std::unique_ptr<host::TraceInstance> instance_;
  std::optional<std::vector<const Tracepoint*>> found_;  ///< at the last look
  Formats chosen_;
  std::map<const Tracepoint*, std::string> last_errors_;
  EventDecoder decoder_;
  Router router_;
  Tracker tracker_{router_};
  Time next_look_;
  Result<Time> outcome_;
};

Feed::Feed(Host host) : host_(std::move(host)) {}

Feed::~Feed() { end_session(); }

void Feed::set_gpus(std::vector<host::Gpu> gpus, bool has_unknown_device) {
  const std::lock_guard lock{mutex_};
  gpus_ = std::move(gpus);
  has_unknown_device_ = has_unknown_device;
  if (session_) session_->router().set_gpus(gpus_, has_unknown_device_);
}

Result<void> Feed::subscribe(const std::string& device) {
  const std::lock_guard life{life_mutex_};
  const std::lock_guard lock{mutex_};
  if (!session_) {
    auto instance = host::TraceInstance::create(host_);
    if (!instance) return Failure{instance.error()};
    auto pump = host::TracePump::start([this] { return this->pump(); });
    if (!pump) return Failure{pump.error()};
    pump_ = *std::move(pump);
    session_ = std::make_unique<Session>(*std::move(instance), host_.proc);
    session_->router().set_gpus(gpus_, has_unknown_device_);
  } else if (const auto read = session_->read(); !read) {  // so that earlier jobs do not count
    return Failure{read.error()};
  }
  session_->router().batches()[device] = {.gap = Clock::now()};
  return {};
}

void Feed::unsubscribe(const std::string& device) {
  const std::lock_guard life{life_mutex_};
  std::unique_lock lock{mutex_};
  if (session_) session_->router().batches().erase(device);
  const bool is_needed = session_ && !session_->router().batches().empty();
  lock.unlock();
  if (!is_needed) end_session();
}

void Feed::end_session() {
  pump_.reset();
  const std::lock_guard lock{mutex_};
  session_.reset();
}

Result<Batch> Feed::take(const std::string& device, bool wants_spans) {
  const std::lock_guard lock{mutex_};
  return session_->read().map([&](Time known_until) {
    Batch batch =
        std::exchange(session_->router().batches().at(device), {.keeps_spans = wants_spans});
    batch.known_until = known_until;
    return batch;
  });
}

bool Feed::hears(std::string_view driver) const {
  const std::lock_guard lock{mutex_};
  if (driver == "i915") return session_->hears(Family::i915);
  return session_->hears(Family::scheduler) ||
         session_->hears(driver == "xe" ? Family::xe : Family::amdgpu);
}

host::TracePump::Watch Feed::pump() {
  const std::lock_guard lock{mutex_};
  std::ignore = session_->read();  // take() tells of a failure
  return {session_->descriptors(), session_->holds_back()};
}

}  // namespace accelstat::jobs
