#pragma once

#include <mutex>

#include "collectors/simulated/intel_machine.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

/// A simulated machine whose kernel the built binary reaches through a preloaded library.
struct GpuMachine {
  explicit GpuMachine(const std::string& driver = "i915", std::uint32_t pci_id = 0x9a49)
      : machine(folder / "machine", {.driver = driver, .pci_id = pci_id}, true) {}

  [[nodiscard]] Words flags(Words more = {}) const {
    const Host host = machine.host();
    more.insert(more.begin(),
                {"--poll.interval=20ms", "--path.procfs=" + host.procfs.native(),
                 "--path.sysfs=" + host.sysfs.native(), "--path.rootfs=" + host.rootfs.native()});
    return more;
  }

  /// Runs `action` on the Intel GPU, under its lock.
  template <class Action>
  auto with_card(Action action) {
    const std::lock_guard lock{machine.kernel().card()};
    machine.kernel().card().advance(Clock::now());
    return action(machine.kernel().card());
  }

  static bool becomes(const Daemon& daemon, const std::string& collector, const std::string& state,
                      const std::string& device = "0000:00:02.0") {
    return daemon.reaches(1, "accelstat_collector_state",
                          {{"device", device}, {"collector", collector}, {"state", state}});
  }

  static Outcome control(const Daemon& daemon, Words words) {
    words.push_back("--runtime.directory=" + daemon.runtime.native());
    return run(accelstat(words));
  }

  /// The daemon's descriptors on anything of the simulated machine, but for passing reads.
  static std::size_t descriptors(const Daemon& daemon, const std::string& part = "") {
    std::size_t count = 0;
    for (const auto& link :
         fs::directory_iterator{fmt::format("/proc/{}/fd", daemon.process.pid())}) {
      std::error_code closed;
      const std::string target = fs::read_symlink(link, closed);
      const bool is_held = target.ends_with("/node") || target.ends_with("/oa-unit") ||
                           target.find("/instances/") != std::string::npos;
      count += is_held && target.find(part) != std::string::npos ? 1 : 0;
    }
    return count;
  }

  [[nodiscard]] bool has_instance() const {
    return !fs::is_empty(simulated::Tracefs::instances_of(machine.host().rootfs));
  }

  TempDir folder;
  simulated::IntelMachine machine;
  Launch launch{{"LD_PRELOAD=" + (binary_dir() / "stand_ins/libintel_kernel.so").native(),
                 "SIMULATED_MACHINE=" + (folder / "machine").native(),
                 "ASAN_OPTIONS=verify_asan_link_order=0"}};
};

}  // namespace accelstat::test
