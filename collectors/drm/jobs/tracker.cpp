#include "collectors/drm/jobs/tracker.hpp"

#include <algorithm>

#include "collectors/drm/engine_names.hpp"
#include "collectors/host/sysfs/gpu.hpp"

namespace accelstat::jobs {
namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;
constexpr std::string_view kDigits = "0123456789";

Driver driver_of(const Event& event) {
  if (event.family == Family::i915) return Driver::i915;
  if (event.family == Family::amdgpu) return Driver::amdgpu;
  const std::string_view ring = event.ring.view();
  const std::string_view stem = drm::stem_of(ring);
  for (const std::string_view name : {"rcs", "bcs", "ccs", "vcs", "vecs", "gsccs"}) {
    if (stem == name) return Driver::xe;
  }
  for (const std::string_view name :
       {"gfx", "comp", "compute", "sdma", "page", "uvd", "vce", "vcn", "jpeg", "vpe"}) {
    if (stem == name) return Driver::amdgpu;
  }
  return Driver::other;
}

std::string engine_of(std::string_view ring, Driver driver) {
  // xe's number is that of a client's queue.
  if (driver == Driver::xe) ring = ring.substr(0, ring.find_first_of(kDigits));
  return ring.empty() ? "other" : drm::engine_named(ring);
}

}  // namespace

timeline::Span span_of(const Job& job, const Work& work, std::uint64_t time_ns) {
  return {work[Quantity::executions] > 0 ? timeline::Kind::submission : timeline::Kind::job,
          job.engine, time_ns, work[Quantity::estimated_busy_seconds]};
}

void Tracker::add(const Event& event) {
  advance(event.time_ns);
  if (event.family == Family::xe) {
    if (const auto last = xe_jobs_.extract(event.tid)) count_lone_xe_job(last.mapped());
    xe_jobs_.emplace(event.tid, event);
    return;
  }
  const auto found = open_.find({event.family, event.key});
  const bool is_open = found != open_.end();
  if (event.stage == Stage::submit) {
    if (is_open) abandon(found, event.time_ns);
    listener_.add(open(event).job, amount_of(Quantity::executions, 1), event.time_ns);
  } else if (event.stage == Stage::run) {
    (is_open ? found->second : open(event)).run_ns = event.time_ns;
  } else if (is_open) {
    complete(found, event.time_ns);
  }
}

Tracker::Open& Tracker::open(const Event& event) {
  if (open_.size() >= kMostJobs) {
    for (auto job = open_.begin(); job != open_.end();) {
      job = serial_ - job->second.job.serial >= kMostJobs / 2 ? abandon(job, event.time_ns)
                                                              : std::next(job);
    }
  }
  const bool is_submit = event.stage == Stage::submit;
  Driver driver = driver_of(event);
  ShortText device = event.device;
  if (const auto xe_job = xe_jobs_.find(event.tid);
      is_submit && event.family == Family::scheduler && xe_job != xe_jobs_.end()) {
    driver = Driver::xe;
    device = xe_job->second.device;
    xe_jobs_.erase(xe_job);
  }
  Job job{++serial_, is_submit ? listener_.who_is(event.tid) : nullptr,
          listener_.device_of(device.view(), driver), engine_of(event.ring.view(), driver),
          driver != Driver::i915 && driver != Driver::xe};
  listener_.opened(job, event.time_ns);
  return open_[{event.family, event.key}] = {std::move(job), event.time_ns,
                                             std::string{event.ring.view()}};
}

void Tracker::complete(Jobs::iterator found, std::uint64_t time_ns) {
  const Open& open = found->second;
  if (open.job.is_timed) {
    // A job is handed to its ring before the one ahead of it is done.
    const std::uint64_t free_since =
        std::exchange(free_since_ns_[{open.job.device, open.ring}], time_ns);
    Work work;
    work[Quantity::estimated_busy_seconds] =
        growth(std::max(open.run_ns.value_or(time_ns), free_since), time_ns);
    listener_.add(open.job, work, time_ns - work[Quantity::estimated_busy_seconds]);
  }
  listener_.closed(open.job, time_ns);
  open_.erase(found);
}

Tracker::Jobs::iterator Tracker::abandon(Jobs::iterator found, std::uint64_t time_ns) {
  listener_.abandoned(found->second.job);
  listener_.closed(found->second.job, time_ns);
  return open_.erase(found);
}

void Tracker::advance(std::uint64_t time_ns) {
  if (time_ns < next_sweep_ns_) return;
  next_sweep_ns_ = time_ns + kSecond;
  const auto is_old = [&](std::uint64_t since_ns) {
    return growth(since_ns, time_ns) > kLongestJobNs;
  };
  for (auto job = open_.begin(); job != open_.end();) {
    job = is_old(job->second.opened_ns) ? abandon(job, time_ns) : std::next(job);
  }
  std::erase_if(free_since_ns_, [&](const auto& ring) { return is_old(ring.second); });
  count_lone_xe_jobs(growth(kSecond, time_ns));
}

void Tracker::abandon_all(std::uint64_t time_ns) {
  for (auto job = open_.begin(); job != open_.end();) job = abandon(job, time_ns);
}

void Tracker::count_lone_xe_jobs(std::uint64_t before_ns) {
  std::erase_if(xe_jobs_, [&](const auto& entry) {
    if (entry.second.time_ns >= before_ns) return false;
    count_lone_xe_job(entry.second);
    return true;
  });
}

/// Without the scheduler's event, a job has no engine and no end.
void Tracker::count_lone_xe_job(const Event& event) {
  listener_.add({++serial_, listener_.who_is(event.tid),
                 listener_.device_of(event.device.view(), Driver::xe), engine_of("", Driver::xe)},
                amount_of(Quantity::executions, 1), event.time_ns);
}

}  // namespace accelstat::jobs
