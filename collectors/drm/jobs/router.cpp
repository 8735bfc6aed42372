#include "collectors/drm/jobs/router.hpp"

#include <algorithm>

#include "collectors/drm/engine_names.hpp"
#include "collectors/drm/job_history.hpp"
#include "collectors/host/sysfs/pci_address.hpp"
#include "collectors/host/tape/tape.hpp"

namespace accelstat::jobs {
namespace {

/// In one batch.
constexpr std::size_t kMostKeys = 16384;
constexpr std::size_t kMostChanges = 65536;
constexpr std::size_t kMostErrors = 16;

Driver driver_of(const host::Gpu& gpu) {
  if (gpu.is_intel()) return gpu.driver == "xe" ? Driver::xe : Driver::i915;
  return gpu.driver == "amdgpu" ? Driver::amdgpu : Driver::other;
}

void break_off(Batch& batch, Time time) {
  batch.changes.clear();
  batch.gap = time;
}

}  // namespace

bool has_jobs(std::string_view driver) {
  // All but i915 are built on gpu_scheduler.
  return std::ranges::any_of(
      std::array{"i915", "xe", "amdgpu", "amdxdna", "asahi", "etnaviv", "lima", "msm", "adreno",
                 "nouveau", "panfrost", "panthor", "powervr", "rocket", "v3d"},
      [&](const char* known) { return driver.starts_with(known); });
}

bool could_be_confused(std::span<const host::Gpu> gpus) {
  // Early versions of xe name no device either.
  return std::ranges::count_if(
             gpus, [](const host::Gpu& gpu) { return has_jobs(gpu.driver) && !gpu.is_intel(); }) >
             1 ||
         std::ranges::count(gpus, "xe", &host::Gpu::driver) > 1;
}

bool events_name_devices(const std::filesystem::path& sysfs) {
  if (host::is_replaying()) return true;  // a recording has no events
  return std::ranges::any_of(std::array{"kernel/tracing", "kernel/debug/tracing"}, [&](auto top) {
    std::error_code hidden;
    return exists(sysfs / top / "events/gpu_scheduler/drm_sched_job_queue", hidden);
  });
}

void Router::lose_events(std::uint64_t count, Time time) {
  for (auto& [device, batch] : batches_) {
    batch.lost_events += count;
    break_off(batch, time);
  }
}

void Router::report_error(const Error& error) {
  for (auto& [device, batch] : batches_) {
    if (batch.errors.size() < kMostErrors) batch.errors.push_back(error);
  }
}

std::string Router::device_of(std::string_view name, Driver driver) {
  const bool names_a_core = !name.empty() && driver == Driver::other && !parse_pci_address(name) &&
                            std::ranges::count(gpus_, name, &host::Gpu::id) == 0;
  const auto could_own = [&](const host::Gpu& gpu) {
    // These two make one device of several cores, and their events name the core.
    if (names_a_core) return gpu.driver == "etnaviv" || gpu.driver == "rocket";
    if (!name.empty()) {
      return gpu.id == name || (driver == Driver::i915 && gpu.node("card").filename() == name);
    }
    return has_jobs(gpu.driver) && driver_of(gpu) == driver;
  };
  // amdgpu may have a kind of ring that we have not heard of, but so may any driver that we do not
  // know.
  if (driver == Driver::other && std::ranges::none_of(gpus_, [](const host::Gpu& gpu) {
        return driver_of(gpu) == Driver::other;
      })) {
    driver = Driver::amdgpu;
  }
  if (std::ranges::count_if(gpus_, could_own) != 1) return std::string{kUnknownDevice};
  return std::ranges::find_if(gpus_, could_own)->id;
}

Batch* Router::batch_of(const Job& job) {
  const auto found = batches_.find(job.device);
  return found != batches_.end() ? &found->second : nullptr;
}

void Router::add(const Job& job, const Work& work, std::uint64_t time_ns) {
  Batch* batch = batch_of(job);
  if (batch == nullptr && job.device == kUnknownDevice && !has_unknown_device_) {
    for (auto& [device, other] : batches_) other.homeless_jobs += work[Quantity::executions];
  }
  if (batch == nullptr) return;
  Batch::Key source{job.who, job.engine, job.is_timed};
  if (batch->work.size() < kMostKeys || batch->work.contains(source)) {
    batch->work[std::move(source)] += work;
    if (batch->keeps_spans) batch->spans.add(job.who, span_of(job, work, time_ns));
  } else {
    ++batch->dropped_reports;
  }
}

void Router::abandoned(const Job& job) {
  if (Batch* batch = batch_of(job); batch != nullptr && job.is_timed) ++batch->abandoned_jobs;
}

void Router::change(const Job& job, std::uint64_t time_ns, bool opens) {
  Batch* batch = batch_of(job);
  if (batch == nullptr || job.is_timed || !drm::runs_shaders(job.engine)) return;
  if (batch->changes.size() >= kMostChanges) break_off(*batch, time_at(time_ns));
  batch->changes.push_back({job.serial, job.who, time_at(time_ns), opens});
}

}  // namespace accelstat::jobs
