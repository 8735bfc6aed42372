#include "collectors/drm/jobs/trace_file.hpp"

#include "collectors/drm/jobs/dat_reader.hpp"
#include "collectors/drm/jobs/engines.hpp"
#include "collectors/drm/jobs/saved_tgids.hpp"
#include "collectors/drm/jobs/tracker.hpp"
#include "collectors/host/proc/processes.hpp"
#include "common/base/text.hpp"

namespace accelstat::jobs {
namespace {

class Player final : public Tracker::Listener {
 public:
  Player(Processes processes, const std::function<Sink&(const std::string&)>& sink_of)
      : processes_(std::move(processes)), sink_of_(sink_of) {}

  Result<void> play(const File& file) {
    const auto pid_of = [this](std::uint64_t tid) { return process_of(tid); };
    auto read = read_dat(file, pid_of, [this](const DatItem& item) { take(item); });
    tracker_.finish();
    for (const auto& [device, engines] : devices_)
      sink_of_(device).health().loss(kLostEvents, lost_events_);
    if (!read || !devices_.empty()) return read;
    return fail(
        Reason::absent,
        "{}: holds no GPU job; record with: trace-cmd record -i -e gpu_scheduler -e i915 -e xe",
        file.path().native());
  }

  host::IdentityPtr who_is(std::uint64_t tid) override { return threads_[tid]; }

  std::string device_of(std::string_view name, Driver /*driver*/) override {
    // Only a damaged file names so many.
    constexpr std::size_t kMostDevices = 256;
    const std::string device = valid_utf8(name);
    const bool has_room = devices_.size() < kMostDevices || devices_.contains(device);
    return devices_.try_emplace(!name.empty() && has_room ? device : std::string{kUnknownDevice})
        .first->first;
  }

  void add(const Job& job, const Work& work, std::uint64_t time_ns) override {
    Sink& sink = sink_of_(job.device);
    const Owner owner = job.who ? host::owner_of(*job.who) : Owner{};
    devices_.at(job.device).meter(sink, job.engine, job.is_timed).add(owner, work);
    if (sink.timeline() != nullptr) sink.timeline()->add(owner, span_of(job, work, time_ns));
  }

  void abandoned(const Job& job) override {
    if (job.is_timed) sink_of_(job.device).health().loss(kUnfinishedJobs, 1);
  }

 private:
  [[nodiscard]] std::uint64_t process_of(std::uint64_t tid) const {
    const auto found = processes_.find(tid);
    return found != processes_.end() ? found->second : 0;
  }

  void take(const DatItem& item) {
    const std::uint64_t tid = item.event.tid;
    if (item.lost > 0) {
      lost_events_ += item.lost;
      tracker_.abandon_all(item.event.time_ns);
      return;
    }
    if (item.event.stage == Stage::submit && tid != 0 && !threads_[tid]) {
      host::Identity identity{.thread =
                                  host::HostTask{tid, 0, std::string{item.thread_name.view()}}};
      if (const std::uint64_t pid = process_of(tid); pid != 0) {
        identity.process = host::HostTask{pid, 0, std::string{item.process_name.view()}};
      }
      threads_[tid] = std::make_shared<host::Identity>(identity);
    }
    tracker_.add(item.event);
  }

  Processes processes_;
  const std::function<Sink&(const std::string&)>& sink_of_;
  Tracker tracker_{*this};
  std::map<std::uint64_t, host::IdentityPtr> threads_;
  std::map<std::string, Engines> devices_;
  std::uint64_t lost_events_ = 0;
};

}  // namespace

bool is_trace_file(Bytes start) {
  return std::string_view{start.data(), start.size()}.starts_with("\x17\x08\x44tracing");
}

Result<void> replay(const File& file, const std::function<Sink&(const std::string&)>& sink_of) {
  const auto processes = read_saved_tgids(file.path().parent_path() / "saved_tgids.txt");
  auto played = Player{processes.value_or(Processes{}), sink_of}.play(file);
  if (played && !processes) return Failure{processes.error()};
  return played;
}

}  // namespace accelstat::jobs
