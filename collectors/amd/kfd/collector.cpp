#include "collectors/amd/kfd/collector.hpp"

#include <algorithm>

#include <fmt/ranges.h>
#include "collectors/amd/kfd/processes.hpp"
#include "collectors/amdgpu_memory.hpp"
#include "collectors/host/sysfs/files.hpp"
#include "collectors/model/losses.hpp"

namespace accelstat::kfd {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEngine = "shader";
constexpr std::array kBusyMeasures{Measure{Quantity::estimated_busy_seconds, Method::estimated}};
/// The longest that busy time waits for a poll that sees waves.
constexpr Duration kLongestWait = 10s;
/// How long a sight of waves says something about who uses the GPU.
constexpr Duration kMemoryOfWaves = 1min;

/// The firmware's busy percentage is an average, but a process's waves are seen only if they run at
/// the instant of a poll. So busy time waits for the next poll that sees waves. Over many polls
/// that gives each process its share, however short its bursts are.
class BusyCollector final : public Collector {
 public:
  explicit BusyCollector(Setup setup) : setup_(std::move(setup)) {}

  Result<void> start(Sink& /*sink*/) override {
    read_at_.reset();
    return {};
  }

  Result<void> read(Sink& sink) override {
    const Time now = sink.now();
    Pids& pids = sink.processes().direct_submitters();
    pids = folders_.list();
    // One that has just ended worked for a part of this poll.
    const bool has_rocm = !pids.empty() || (!users_.empty() && !setup_.gpu.may_suspend());
    if (auto present = setup_.gpu.check_present(); !present) return present;
    report_memory(sink, pids);
    const auto percent = read_percent(has_rocm);
    if (!percent) {
      read_at_.reset();
      sink.health().degraded(percent.error());
      return {};
    }

    std::ignore = sink.meter({kEngine, kBusyMeasures});
    std::ignore = sink.usage({kEngine, Method::estimated});
    sink.record(kCapacity, {kEngine}, 1);
    sink.health().loss(kImplausibleLoss, *percent > 100 ? 1 : 0);
    accrue(sink, *percent > 100 ? 0 : *percent, now);
    if (waiting_ > Duration{} && choose_users(sink, pids, now)) bill_users(sink);
    if (waiting_ <= Duration{}) {
      waiting_since_ = now;
      is_contended_ = false;
    } else {
      sink.defer_usage(true);
    }

    std::erase_if(users_, [&](const auto& user) {
      return !pids.contains(user.first) || now - users_seen_ > kMemoryOfWaves;
    });
    if (setup_.ids.empty()) {
      static constexpr Remedy kChooseAmd{.chart_values = "vendor=amd"};
      sink.health().degraded(
          {Reason::denied,
           "all busy time is unattributed, as the kernel hides this GPU's KFD id; give "
           "the daemon access to its node in /dev/dri",
           &kChooseAmd});
    }
    return {};
  }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    if (waiting_ > Duration{}) bill_users(sink);
    waiting_ = {};
    is_contended_ = false;
    users_.clear();
    sink.processes().direct_submitters().clear();
    return {};
  }

 private:
  struct User {
    host::IdentityPtr who;
    std::uint64_t weight;
  };

  /// fdinfo shows the same buffers again, and perhaps those of other GPUs too.
  void report_memory(Sink& sink, const Pids& pids) {
    Memory* memory = sink.memory();
    if (memory == nullptr) return;
    device_memory_.report(sink);
    if (!setup_.host.proc->has_host_pids()) return;
    for (const std::uint64_t pid : pids) {
      if (const std::uint64_t bytes = folders_.vram_bytes(pid); bytes > 0)
        memory->hold({}, sink.processes().find_holder(pid), bytes, Rank::preferred);
    }
  }

  /// With no ROCm process, all work is graphics, and asking would only keep the GPU awake.
  [[nodiscard]] Result<std::uint64_t> read_percent(bool has_rocm) const {
    const std::filesystem::path& path = busy_file_;
    if (const auto found = sysfs::inode(path); !found && found.error().reason == Reason::absent) {
      return fail(Reason::unsupported, "the driver gives no gpu_busy_percent for this GPU");
    }
    if (!has_rocm || setup_.gpu.is_suspended()) return 0;
    return sysfs::number(path);
  }

  /// The percentage covers graphics and Vulkan too, which fdinfo has counted already.
  void accrue(Sink& sink, std::uint64_t percent, Time now) {
    // One reading says little of a long gap.
    const Duration time = std::min(now - read_at_.value_or(now), sink.poll_interval() * 2);
    const Duration graphics{read_at_ ? sink.processes().busy().total() : 0};
    read_at_ = now;
    // The two figures may be a poll apart, so a poll's worth of surplus graphics is carried over.
    const Duration least = percent > 0 ? -sink.poll_interval() : Duration{};
    const Duration busy = time / 100 * static_cast<int>(percent);
    waiting_ = std::max(waiting_ + busy - graphics, least);
  }

  void set_users(Sink& sink, const std::map<std::uint64_t, std::uint64_t>& weights, Time now) {
    users_.clear();
    for (const auto& [pid, weight] : weights) users_[pid] = {sink.processes().find(pid), weight};
    users_seen_ = now;
  }

  /// Returns false if the waiting time should wait for another poll.
  bool choose_users(Sink& sink, const Pids& pids, Time now) {
    const auto occupancy = folders_.occupancy(pids);
    if (!occupancy.units.empty()) {
      set_users(sink, occupancy.units, now);
      return true;
    }
    const auto has_ended = [&](const auto& user) { return !pids.contains(user.first); };
    if (std::ranges::any_of(users_, has_ended)) return true;

    const Pids queued = folders_.with_compute_queues(pids);
    is_contended_ = is_contended_ || (occupancy.is_known && queued.size() > 1);
    // Those who are left may have been idle, so it goes to those last seen running, or to nobody.
    if (is_contended_) return queued.size() <= 1 || now - waiting_since_ >= kLongestWait;
    if (queued.size() > 1) {
      sink.health().warn(
          "this GPU has no cu_occupancy, so its time is shared equally among the processes that "
          "have a queue on it");
    }
    std::map<std::uint64_t, std::uint64_t> equal_weights;
    for (const std::uint64_t pid : queued) equal_weights[pid] = 1;
    set_users(sink, equal_weights, now);
    return true;
  }

  void bill_users(Sink& sink) {
    const Meter meter = sink.meter({kEngine, kBusyMeasures});
    const auto usage = sink.usage({kEngine, Method::estimated});
    host::Shares shares;
    for (const auto& [pid, user] : users_) shares.add(user.who, user.weight);
    Work work;
    work[Quantity::estimated_busy_seconds] = work[Quantity::usage_seconds] =
        static_cast<std::uint64_t>(waiting_.count());
    waiting_ = {};
    shares.divide(work, [&](const host::IdentityPtr& who, const Work& part) {
      meter.add_for(who, part);
      if (usage) usage->add_for(who, part);
    });
  }

  Setup setup_;
  ProcessFolders folders_{setup_.host.sysfs, setup_.ids};
  std::filesystem::path busy_file_ = setup_.gpu.folder / "gpu_busy_percent";
  host::AmdgpuMemory device_memory_{setup_.gpu};
  std::optional<Time> read_at_;
  Duration waiting_{};  ///< busy time that is not yet billed; below 0 while graphics is ahead
  Time waiting_since_;
  bool is_contended_ = false;            ///< whether several processes have had a queue since then
  std::map<std::uint64_t, User> users_;  ///< by pid: those who were billed last
  Time users_seen_;
};

}  // namespace

Offer make_offer(DeviceInfo device, const Setup& setup) {
  return {.device = std::move(device),
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<BusyCollector>(setup); },
          .key = fmt::format("{} {}", setup.gpu.key(), fmt::join(setup.ids, " ")),
          .stage = Stage::derive,
          .proc = setup.host.proc,
          .is_polled = true};
}

}  // namespace accelstat::kfd
