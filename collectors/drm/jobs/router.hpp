#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "collectors/drm/jobs/tracker.hpp"
#include "collectors/host/proc/proc.hpp"
#include "collectors/host/spans.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "common/base/clock.hpp"

namespace accelstat::jobs {

/// Whether the driver has tracepoints that we know.
bool has_jobs(std::string_view driver);
/// Whether an event that names no device could be that of several of these.
bool could_be_confused(std::span<const host::Gpu> gpus);
/// Whether the scheduler's events name their device, as they do from Linux 6.17.
bool events_name_devices(const std::filesystem::path& sysfs);

/// What one device's jobs have done since it last asked.
struct Batch {
  struct Key {
    host::IdentityPtr who;
    std::string engine;
    bool is_timed;

    auto operator<=>(const Key&) const = default;
  };

  /// An untimed job that runs shaders, as Intel's do, for its GPU's JobHistory.
  struct Change {
    std::uint64_t job;
    host::IdentityPtr who;
    Time time;
    bool opens;
  };

  std::map<Key, Work> work{};
  /// Those after `gap`, if there was one.
  std::vector<Change> changes{};
  std::optional<Time> gap{};
  Time known_until{};

  std::uint64_t lost_events = 0;  ///< of any GPU
  std::uint64_t abandoned_jobs = 0;
  std::uint64_t dropped_reports = 0;
  /// Of any GPU: submissions for which there was no device to count them on.
  std::uint64_t homeless_jobs = 0;
  std::vector<Error> errors{};

  bool keeps_spans = true;
  host::Spans spans{};
};

/// Finds each live job's thread and GPU, and adds it to that GPU's batch.
class Router final : public Tracker::Listener {
 public:
  explicit Router(std::shared_ptr<host::Proc> proc) : proc_(std::move(proc)) {}

  void set_gpus(std::vector<host::Gpu> gpus, bool has_unknown_device = false) {
    gpus_ = std::move(gpus);
    has_unknown_device_ = has_unknown_device;
  }
  /// By device. Jobs of a device that has none are dropped.
  std::map<std::string, Batch>& batches() { return batches_; }

  void advance(Time now) { now_ = now; }
  void lose_events(std::uint64_t count, Time time);
  void report_error(const Error& error);

  host::IdentityPtr who_is(std::uint64_t tid) override { return proc_->find_thread(tid, now_); }
  std::string device_of(std::string_view name, Driver driver) override;
  void add(const Job& job, const Work& work, std::uint64_t time_ns) override;
  void opened(const Job& job, std::uint64_t time_ns) override { change(job, time_ns, true); }
  void closed(const Job& job, std::uint64_t time_ns) override { change(job, time_ns, false); }
  void abandoned(const Job& job) override;

 private:
  Batch* batch_of(const Job& job);
  void change(const Job& job, std::uint64_t time_ns, bool opens);

  std::shared_ptr<host::Proc> proc_;
  Time now_;
  std::vector<host::Gpu> gpus_;
  bool has_unknown_device_ = false;
  std::map<std::string, Batch> batches_;
};

}  // namespace accelstat::jobs
