#include "collectors/simulated/intel_gpu.hpp"

#include <array>

#include "collectors/drm/discover.hpp"
#include "collectors/simulated/driven.hpp"
#include "collectors/simulated/intel_machine.hpp"

namespace accelstat::simulated {
namespace {

using namespace std::chrono_literals;

struct Turn {
  std::uint64_t pid;

  std::uint64_t tid;
  std::string_view thread;
  Duration length;
};

constexpr std::array kTurns{Turn{2100, 2101, "render-0", 80ms}, Turn{2100, 2102, "render-1", 60ms},
                            Turn{2200, 2201, "decode", 40ms}, Turn{2300, 2301, "compositor", 20ms},
                            Turn{2400, 2401, "trainer", 50ms}};
constexpr Duration kPause = 15ms;
/// The simulated tracefs holds about this much of the work.
constexpr Duration kLongestCatchUp = 5s;

/// Only its device's thread uses it, once it is made.
class Workshop {
 public:
  explicit Workshop(const std::filesystem::path& folder)
      : machine_(folder, {.driver = "xe", .pci_id = 0x64a0}, false) {
    machine_.spawn(2100, "blender", "/system.slice/slurmstepd.scope/job_211/step_0/user/task_0");
    machine_.spawn(2200, "llama-server", add_pod("chat", "llama-0", "server", '1'));
    machine_.spawn(2300, "gnome-shell", "/system.slice/gdm.service");
    machine_.spawn(2400, "python", add_pod("research", "finetune-7", "torch", '2'));
    for (const Turn& turn : kTurns) machine_.files().spawn_thread(turn.pid, turn.tid, turn.thread);
  }

  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    std::filesystem::remove_all(machine_.files().root(), ignored);
  }

  [[nodiscard]] Host host() const { return machine_.host(); }

  /// Does the turns that would have ended by now.
  void work() {
    const Time now = Clock::now();
    // Only the first collector of a poll finds new work, or the others would run ahead of it.
    if (now - std::exchange(called_, now) < 2ms) return;
    time_ = std::max(time_, now - kLongestCatchUp);
    for (; time_ + kTurns.at(next_).length + kPause <= now; next_ = (next_ + 1) % kTurns.size()) {
      const Turn& turn = kTurns.at(next_);
      const auto job = machine_.submit(
          {turn.pid, turn.tid, static_cast<std::uint64_t>(turn.length / 1ns)}, time_);
      machine_.complete(job, time_ + turn.length);
      time_ += turn.length + kPause;
    }
    machine_.update_clients();
    called_ = Clock::now();
  }

 private:
  /// Returns its container's cgroup. Its ids are made of `digit`.
  std::string add_pod(const std::string& space, const std::string& name,
                      const std::string& container, char digit) {
    const Workload pod{.pod_namespace = space,
                       .pod = name,
                       .container = container,
                       .pod_uid = fmt::format("00000000-0000-4000-8000-00000000000{}", digit),
                       .container_id = std::string(64, digit)};
    machine_.files().add_pod(pod);
    return fmt::format("/kubepods/burstable/pod{}/{}", pod.pod_uid, pod.container_id);
  }

  IntelMachine machine_;
  Time time_ = Clock::now();
  Time called_;
  std::size_t next_ = 0;
};

class WorkingGpu final : public Driven {
 public:
  WorkingGpu(std::unique_ptr<Collector> collector, std::shared_ptr<Workshop> workshop)
      : Driven(std::move(collector)), workshop_(std::move(workshop)) {}

 private:
  void work() override { workshop_->work(); }

  std::shared_ptr<Workshop> workshop_;
};

}  // namespace

Result<IntelGpuOffers> intel_gpu(const std::filesystem::path& folder) {
  std::shared_ptr<Workshop> workshop;
  try {
    std::filesystem::remove_all(folder);
    workshop = std::make_shared<Workshop>(folder);
  } catch (const std::exception& error) {
    return fail(Reason::failed, "cannot set up the simulated Intel GPU: {}", error.what());
  }
  drm::Finder finder{workshop->host()};
  finder.look();
  return [workshop, finder](const drm::Options& options, Duration poll_interval) {
    std::vector<Offer> offers = finder.discover(options, poll_interval);
    for (Offer& offer : offers) {
      offer.device = {"demo-intel-gpu", "intel", "Simulated Lunar Lake", "xe", IdSpace::host, true};
      offer.make = [make = offer.make, workshop] {
        return std::make_unique<WorkingGpu>(make(), workshop);
      };
      offer.adapt = [adapt = offer.adapt](Collector& running) {
        return adapt(dynamic_cast<WorkingGpu&>(running).real());
      };
    }
    return offers;
  };
}

}  // namespace accelstat::simulated
