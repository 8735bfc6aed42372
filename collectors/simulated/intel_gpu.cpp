#include "collectors/simulated/intel_gpu.hpp"

#include <array>

#include "collectors/drm/scanner.hpp"
#include "collectors/simulated/driven.hpp"
#include "collectors/simulated/intel_machine.hpp"

namespace accelstat::simulated {
namespace {

using namespace std::chrono_literals;

struct Step {
  std::uint64_t pid;

  std::uint64_t tid;
  std::string_view thread;
  Duration length;
};

constexpr std::array kSteps{Step{2100, 2101, "render-0", 80ms}, Step{2100, 2102, "render-1", 60ms},
                            Step{2200, 2201, "decode", 40ms}, Step{2300, 2301, "compositor", 20ms},
                            Step{2400, 2401, "trainer", 50ms}};
constexpr Duration kPause = 15ms;
/// The simulated tracefs holds the jobs of about this time, so between rarer polls they are longer.
constexpr Duration kTimeInTracefs = 5s;
constexpr Duration kLongestCatchUp = 2min;

/// Only its device's thread uses it, once it is made.
class DemoMachine {
 public:
  explicit DemoMachine(const std::filesystem::path& folder)
      : machine_(folder, {.driver = "xe", .pci_id = 0x64a0}, false) {
    machine_.spawn(2100, "blender", "/system.slice/slurmstepd.scope/job_211/step_0/user/task_0");
    machine_.spawn(2200, "llama-server",
                   machine_.files().cgroup_in_new_pod(2200, {"chat", "llama-0", "server"}));
    machine_.spawn(2300, "gnome-shell", "/system.slice/gdm.service");
    machine_.spawn(2400, "python",
                   machine_.files().cgroup_in_new_pod(2400, {"research", "finetune-7", "torch"}));
    for (const Step& step : kSteps) machine_.files().spawn_thread(step.pid, step.tid, step.thread);
  }

  DemoMachine(const DemoMachine&) = delete;
  DemoMachine& operator=(const DemoMachine&) = delete;
  ~DemoMachine() {
    std::error_code ignored;
    std::filesystem::remove_all(machine_.files().root(), ignored);
  }

  [[nodiscard]] Host host() const { return machine_.host(); }

  /// Does the steps that would have ended by now.
  void work() {
    const Time now = Clock::now();
    // Only the first collector of a poll finds new work, or the others would run ahead of it.
    const Time last_call = std::exchange(called_, now);
    if (now - last_call < 2ms) return;
    time_ = std::max(time_, now - kLongestCatchUp);
    const auto stretch = 1 + ((now - time_) / kTimeInTracefs);
    for (; time_ + ((kSteps.at(next_).length + kPause) * stretch) <= now;
         next_ = (next_ + 1) % kSteps.size()) {
      const Step& step = kSteps.at(next_);
      const Duration length = step.length * stretch;
      const auto job =
          machine_.submit({step.pid, step.tid, static_cast<std::uint64_t>(length / 1ns)}, time_);
      machine_.complete(job, time_ + length);
      time_ += length + (kPause * stretch);
    }
    machine_.update_clients();
    called_ = Clock::now();
  }

 private:
  IntelMachine machine_;
  Time time_ = Clock::now();
  Time called_;
  std::size_t next_ = 0;
};

}  // namespace

Inventory scan_intel_machine(const std::filesystem::path& folder, Time now) {
  const auto demo = std::make_shared<DemoMachine>(folder);
  return {[demo,
           real = drm::GpuScanner{demo->host()}.scan(now, false)](const OptionValues& values) {
    std::vector<Offer> offers = real.offers(values);
    for (Offer& offer : offers) {
      offer.device = {"demo-intel-gpu", "intel", "Simulated Lunar Lake", "xe", IdSpace::host, true};
      drive(offer, [demo] { demo->work(); });
    }
    return offers;
  }};
}

}  // namespace accelstat::simulated
