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
/// The simulated tracefs holds about this much of the work.
constexpr Duration kLongestCatchUp = 5s;

/// Only its device's thread uses it, once it is made.
class DemoMachine {
 public:
  explicit DemoMachine(const std::filesystem::path& folder)
      : machine_(folder, {.driver = "xe", .pci_id = 0x64a0}, false) {
    machine_.spawn(2100, "blender", "/system.slice/slurmstepd.scope/job_211/step_0/user/task_0");
    machine_.spawn(2200, "llama-server", add_pod("chat", "llama-0", "server", '1'));
    machine_.spawn(2300, "gnome-shell", "/system.slice/gdm.service");
    machine_.spawn(2400, "python", add_pod("research", "finetune-7", "torch", '2'));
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
    for (; time_ + kSteps.at(next_).length + kPause <= now; next_ = (next_ + 1) % kSteps.size()) {
      const Step& step = kSteps.at(next_);
      const auto job = machine_.submit(
          {step.pid, step.tid, static_cast<std::uint64_t>(step.length / 1ns)}, time_);
      machine_.complete(job, time_ + step.length);
      time_ += step.length + kPause;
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
  WorkingGpu(std::unique_ptr<Collector> collector, std::shared_ptr<DemoMachine> demo)
      : Driven(std::move(collector)), demo_(std::move(demo)) {}

 private:
  void work() override { demo_->work(); }

  std::shared_ptr<DemoMachine> demo_;
};

Inventory make_inventory(const std::filesystem::path& folder, Time now) {
  std::shared_ptr<DemoMachine> demo;
  try {
    std::filesystem::remove_all(folder);
    demo = std::make_shared<DemoMachine>(folder);
  } catch (const std::exception& error) {
    return {
        .notes = {{fmt::format("cannot set up the simulated Intel GPU: {}", error.what()), true}}};
  }
  return {[demo,
           real = drm::GpuScanner{demo->host()}.scan(now, false)](const OptionValues& values) {
    std::vector<Offer> offers = real.offers(values);
    for (Offer& offer : offers) {
      offer.device = {"demo-intel-gpu", "intel", "Simulated Lunar Lake", "xe", IdSpace::host, true};
      offer.make = [make = offer.make, demo] { return std::make_unique<WorkingGpu>(make(), demo); };
    }
    return offers;
  }};
}

class IntelScanner final : public Scanner {
 public:
  explicit IntelScanner(const Host& host) : folder_(host.scratch / "demo-machine") {}

  Inventory scan(Time now, bool /*is_suspended*/) override {
    if (!inventory_) inventory_ = make_inventory(folder_, now);
    return *inventory_;
  }

 private:
  std::filesystem::path folder_;
  std::optional<Inventory> inventory_;
};

}  // namespace

std::unique_ptr<Scanner> make_intel_scanner(const Host& host) {
  return make_scanner<IntelScanner>(host);
}

}  // namespace accelstat::simulated
