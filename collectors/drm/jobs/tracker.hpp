#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "collectors/drm/jobs/events.hpp"
#include "collectors/host/proc/tasks.hpp"
#include "collectors/model/device_info.hpp"
#include "collectors/model/work.hpp"
#include "common/timeline/span.hpp"

namespace accelstat::jobs {

/// Whose a ring is, as far as its name tells.
enum class Driver : std::uint8_t { i915, xe, amdgpu, other };

struct Job {
  std::uint64_t serial = 0;
  host::IdentityPtr who{};
  std::string device{};
  std::string engine{};
  /// Not on i915, which tells only when a job is cleared away; nor on xe, whose rings are its
  /// clients' queues, so that a job's wait for the engine would count as work.
  bool is_timed = false;
};

/// For the timeline, from what a Tracker::Listener is told to add.
timeline::Span span_of(const Job& job, const Work& work, std::uint64_t time_ns);

/// Joins events into jobs. Events come in order of time.
class Tracker {
 public:
  static constexpr std::size_t kMostJobs = 32768;
  /// Twice the longest that amdgpu lets a job run.
  static constexpr std::uint64_t kLongestJobNs = 120'000'000'000;

  class Listener {
   public:
    virtual ~Listener() = default;
    virtual host::IdentityPtr who_is(std::uint64_t tid) = 0;
    /// The id of the device that an event calls `name`, which may be empty.
    virtual std::string device_of(std::string_view name, Driver driver) = 0;

    /// A submission at `time_ns`, or busy time from then on.
    virtual void add(const Job& job, const Work& work, std::uint64_t time_ns) = 0;
    virtual void opened(const Job& /*job*/, std::uint64_t /*time_ns*/) {}
    virtual void closed(const Job& /*job*/, std::uint64_t /*time_ns*/) {}
    /// It was closed without its last event, so its time is not known.
    virtual void abandoned(const Job& job) = 0;
  };

  explicit Tracker(Listener& listener) : listener_(listener) {}

  void add(const Event& event);
  /// Gives up the jobs that are too old by then.
  void advance(std::uint64_t time_ns);
  /// For when events were lost: keys are used again, so an open job could meet another's events.
  void abandon_all(std::uint64_t time_ns);
  /// For when there will be no more events.
  void finish() { count_lone_xe_jobs(UINT64_MAX); }

 private:
  using Key = std::pair<Family, std::array<std::uint64_t, 2>>;

  struct Open {
    Job job;
    std::uint64_t opened_ns;
    std::string ring;
    std::optional<std::uint64_t> run_ns{};
  };

  using Jobs = std::map<Key, Open>;

  Open& open(const Event& event);
  void complete(Jobs::iterator found, std::uint64_t time_ns);
  Jobs::iterator abandon(Jobs::iterator found, std::uint64_t time_ns);
  void count_lone_xe_jobs(std::uint64_t before_ns);
  void count_lone_xe_job(const Event& event);

  Listener& listener_;
  Jobs open_;
  /// By thread: xe's event, until the scheduler's for the same job.
  std::map<std::uint64_t, Event> xe_jobs_;
  /// By device and ring: when its last job ended.
  std::map<std::pair<std::string, std::string>, std::uint64_t> free_since_ns_;
  std::uint64_t serial_ = 0;
  std::uint64_t next_sweep_ns_ = 0;
};

}  // namespace accelstat::jobs
